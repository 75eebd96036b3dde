/* What a plan is bound to, what it reports, and how much memory each algorithm asks for. */
#include "support/api.h"

#include <stdlib.h>
#include <string.h>

static void a_plan_made_from_layouts_runs_on_any_data(void **state) {
    einloom_plan *plan = make_plan(CALL("ij,j->i", {outline(SHAPE(2, 3)), outline(SHAPE(3))}));
    call c = {.operands = {RAMP(2, 3), RAMP(3)}};
    require_ok(try_run(plan, &c));
    require_values(keep(c.result), VALUES(14, 32));
    c.operands[1] = ONES(3);
    c.run = (einloom_run_options){.alpha = &(double){2}, .beta = &(double){-1}};
    require_ok(try_run(plan, &c));
    require_values(c.result, VALUES(-2, -2));
    einloom_plan_release(plan);
}

static void a_plan_refuses_other_layouts(void **state) {
    einloom_tensor *x = RAMP(2, 2), *result = ONES(2, 2);
    einloom_tensor *transposed =
        view(einloom_tensor_data(ONES(4)), EINLOOM_F64, SHAPE(2, 2), INTEGERS(1, 2));
    einloom_plan *plan = make_plan(CALL("ij,jk", {x, x}));
    require_error(try_run(plan, CALL(NULL, {x, RAMP(2, 3)}, result)), EINLOOM_ERROR_SHAPE,
                  "operand 1");
    require_error(try_run(plan, CALL(NULL, {transposed, x}, result)), EINLOOM_ERROR_SHAPE,
                  "operand 0", "stride");
    require_error(try_run(plan, CALL(NULL, {x, ramp(EINLOOM_F32, SHAPE(2, 2))}, result)),
                  EINLOOM_ERROR_TYPE, "operand 1");
    require_error(try_run(plan, CALL(NULL, {x}, result)), EINLOOM_ERROR_ARGUMENT, "operands");
    require_error(try_run(plan, CALL(NULL, {x, x}, transposed)), EINLOOM_ERROR_SHAPE, "result");
    require_all(result, 1);
    require_all(transposed, 1);
    einloom_plan_release(plan);
}

static void a_short_workspace_is_refused(void **state) {
    call c = {"ij,jk,kl", {ONES(9, 9), ONES(9, 9), ONES(9, 9)}, ONES(9, 9)};
    einloom_plan *plan = make_plan(&c);
    int64_t needed = einloom_plan_workspace_bytes(plan);
    c.run = (einloom_run_options){.workspace = allocate(needed, 1), .workspace_bytes = 8};
    require_error(try_run(plan, &c), EINLOOM_ERROR_OUT_OF_MEMORY, "workspace");
    assert_int_equal(einloom_last_bytes_needed(), needed);
    require_all(c.result, 1);
    free(c.run.workspace);
    einloom_plan_release(plan);
}

static double flops_of(const call *c) {
    einloom_plan *plan = make_plan(c);
    double flops = einloom_plan_flops(plan);
    einloom_plan_release(plan);
    return flops;
}

static void flops_follow_the_types(void **state) {
    einloom_tensor *x = outline(SHAPE(10, 10)), *z = view(NULL, EINLOOM_C128, SHAPE(10, 10), NULL);
    assert_true(flops_of(CALL("ij,jk", {x, x})) == 2000);
    assert_true(flops_of(CALL("ij,jk", {x, z})) == 4000);
    assert_true(flops_of(CALL("ij,jk", {z, z})) == 8000);
}

static void the_path_is_found_reported_and_obeyed(void **state) {
    einloom_tensor *matrix = outline(SHAPE(100, 100));
    call c = {"ij,jk,k->i", {matrix, matrix, outline(SHAPE(100))}};
    einloom_plan *plan = make_plan(&c);
    assert_true(einloom_plan_flops(plan) == 4e4);

    c.options.optimize = EINLOOM_OPTIMIZE_LEFT_TO_RIGHT;
    assert_true(flops_of(&c) == 2e6 + 2e4);
    c.options.path = einloom_plan_path(plan, &c.options.path_length);
    assert_int_equal(c.options.path_length, 2);
    assert_true(flops_of(&c) == 4e4);
    einloom_plan_release(plan);
}

/* No tensor of this contraction can be read as a matrix without a transposition. */
static call interleaved(int64_t extent, int algorithm) {
    einloom_tensor *x = outline(SHAPE(extent, extent, extent, extent));
    return (call){"aebf,dfce->acbd",
                  {x, x},
                  .options = {.runtime = cpu_runtime(BEST_ISA, THREE_THREADS), .algo = algorithm}};
}

static int occurrences(const char *text, const char *word) {
    int count = 0;
    for (text = strstr(text, word); text; text = strstr(text + 1, word))
        count++;
    return count;
}

static void each_algorithm_is_distinct(void **state) {
    static const struct {
        int algorithm;
        const char *name;
        int transposes;
    } cases[] = {{EINLOOM_ALGO_GETT, " GETT", 0},
                 {EINLOOM_ALGO_TGETT, " TGETT", 1},
                 {EINLOOM_ALGO_TTGT, " TTGT", 3}};
    int64_t tensor_bytes = INT64_C(8) * 100 * 100 * 100 * 100;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        call c = interleaved(100, cases[i].algorithm);
        einloom_plan *plan = make_plan(&c);
        const char *text = explanation(plan);
        note("%s", text);
        for (int other = 0; other < COUNT_OF(cases); other++)
            require((occurrences(text, cases[other].name) > 0) == (other == i));
        require(einloom_plan_workspace_bytes(plan) / tensor_bytes == cases[i].transposes);
        einloom_plan_release(plan);
    }
}

static void explain_writes_like_snprintf(void **state) {
    call c = interleaved(20, 0);
    einloom_plan *plan = make_plan(&c);
    const char *text = explanation(plan);
    static const char *const words[] = {"aebf,dfce->acbd", "flop", "bytes", "workspace",
                                        "predicted"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (!strstr(text, words[i]))
            fail_case("no \"%s\" in\n%s", words[i], text);

    char start[] = "0123456789";
    assert_int_equal(einloom_plan_explain(plan, NULL, 0), strlen(text));
    assert_int_equal(einloom_plan_explain(plan, start, 5), strlen(text));
    assert_memory_equal(start, text, 4);
    assert_memory_equal(start + 4, "\00056789", 6);
    einloom_plan_release(plan);
}

static int64_t workspace_of(const call *c) {
    einloom_plan *plan = make_plan(c);
    int64_t bytes = einloom_plan_workspace_bytes(plan);
    einloom_plan_release(plan);
    return bytes;
}

static void a_memory_limit_leaves_gett(void **state) {
    for (int64_t limit = 1; limit < 1 << 26; limit *= 16) {
        call c = interleaved(60, 0);
        c.options.memory_limit = limit;
        assert_true(workspace_of(&c) <= limit);

        einloom_plan *plan = NULL;
        c.options.algo = EINLOOM_ALGO_TTGT;
        require_error(try_plan(&c, &plan), EINLOOM_ERROR_OUT_OF_MEMORY, "bytes");
        assert_null(plan);
        c.options.memory_limit = einloom_last_bytes_needed();
        assert_true(workspace_of(&c) <= c.options.memory_limit);
    }
}

static int64_t gett_workspace(const char *subscripts, int64_t extent) {
    const int64_t extents[] = {extent, extent, extent, extent, extent, extent};
    int first_rank = (int)strcspn(subscripts, ",");
    int second_rank = (int)strcspn(subscripts, "-") - first_rank - 1;
    return workspace_of(CALL(
        subscripts, {outline((shape){first_rank, extents}), outline((shape){second_rank, extents})},
        .options = {.runtime = cpu_runtime(BEST_ISA, THREE_THREADS), .algo = EINLOOM_ALGO_GETT}));
}

/* Packed blocks grow until they fill the caches, and no further. */
static void gett_workspace_does_not_grow(void **state) {
    static const struct {
        const char *subscripts;
        int64_t extent;
    } cases[] = {{"ac,cb->ab", 3000},       {"bda,dc->abc", 200},    {"acd,dbc->ab", 200},
                 {"ea,ebcd->abcd", 54},     {"aebf,dfce->abcd", 54}, {"efbad,cf->abcde", 24},
                 {"dega,gfbc->abcdef", 14}, {"abcd,abcd->", 54}};
    el_caches caches = el_cpu_caches();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        for (int64_t factor = 1; factor <= 10; factor += 9) {
            int64_t bytes = gett_workspace(cases[i].subscripts, factor * cases[i].extent);
            if (bytes > caches.l3 + 3 * 2 * caches.l2)
                fail_case("%s takes %g bytes at %d times the extents", cases[i].subscripts,
                          (double)bytes, (int)factor);
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_made_from_layouts_runs_on_any_data),
        cmocka_unit_test(a_plan_refuses_other_layouts),
        cmocka_unit_test(a_short_workspace_is_refused),
        cmocka_unit_test(flops_follow_the_types),
        cmocka_unit_test(the_path_is_found_reported_and_obeyed),
        cmocka_unit_test(each_algorithm_is_distinct),
        cmocka_unit_test(explain_writes_like_snprintf),
        cmocka_unit_test(a_memory_limit_leaves_gett),
        cmocka_unit_test(gett_workspace_does_not_grow),
    };
    return RUN_TESTS(tests, argc, argv);
}

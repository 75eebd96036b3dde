/* Operators that are linked in: how solvers join a runtime, and what definitions are refused. */
#include "support/api.h"

#include "native/resolver.h"

#include <math.h>
#include <string.h>

enum {
    SIDE = 40,
    SCRATCH_BYTES = 100000
};

/* The solver writes this and computes nothing, so that a result shows who made it. */
static const double SIGNATURE = -7;

static bool bid(const einloom_op_contraction *contraction, double *seconds, int64_t *bytes) {
    *seconds = 1e-9;
    *bytes = SCRATCH_BYTES;
    return true;
}

static bool bid_slowly(const einloom_op_contraction *contraction, double *seconds, int64_t *bytes) {
    *seconds = 1;
    return true;
}

static const char *sign(const einloom_op_contraction *contraction,
                        const einloom_op_operands *operands, const einloom_op_context *context) {
    if (context->workspace_bytes != SCRATCH_BYTES || (uintptr_t)context->workspace % 64)
        return "the workspace is not as asked for";
    *(double *)operands->c = SIGNATURE;
    return NULL;
}

static const einloom_op_solver eager = {bid, sign}, slow = {bid_slowly, sign};
static const einloom_op_definition EAGER = {EINLOOM_OPERATOR_ABI, "eager", .solver = &eager};

static const einloom_operator *linked(const einloom_op_definition *definition) {
    const einloom_operator *op = NULL;
    require_ok(einloom_operator_from_definition(definition, &op));
    return op;
}

static einloom_runtime *fresh_runtime(void) {
    einloom_runtime *runtime = NULL;
    require_ok(
        einloom_runtime_create(EINLOOM_RUNTIME_CPU, &(einloom_runtime_options){1}, &runtime));
    return runtime;
}

static call product(einloom_options options) {
    return (call){"ik,kj->ij", {ONES(SIDE, SIDE), ONES(SIDE, SIDE)}, .options = options};
}

static double first(const einloom_tensor *tensor) {
    return *(const double *)einloom_tensor_data(tensor);
}

static double outcome(einloom_options options) {
    call c = product(options);
    return first(einsum(&c));
}

static void a_solver_joins_one_runtime_from_then_on(void **state) {
    einloom_runtime *runtime = fresh_runtime(), *other = fresh_runtime();
    call c = product((einloom_options){runtime});
    einloom_plan *earlier = make_plan(&c);
    require(outcome(c.options) == SIDE);
    require_ok(einloom_runtime_add_solver(runtime, linked(&EAGER)));
    require_ok(einloom_runtime_add_solver(runtime, linked(&EAGER)));
    require(outcome(c.options) == SIGNATURE);
    require(outcome((einloom_options){other}) == SIDE);
    require(outcome((einloom_options){runtime, .algo = EINLOOM_ALGO_GETT}) == SIDE);
    require(outcome((einloom_options){runtime, .semiring = EINLOOM_SEMIRING_MAX_PLUS}) == 2);
    require(!strstr(explanation(earlier), "eager"));
    einloom_plan_release(earlier);
    einloom_runtime_release(runtime);
    einloom_runtime_release(other);
}

static void a_solver_that_loses_is_not_used(void **state) {
    static const einloom_op_definition definition = {EINLOOM_OPERATOR_ABI, "slow", .solver = &slow};
    einloom_runtime *runtime = fresh_runtime();
    require_ok(einloom_runtime_add_solver(runtime, linked(&definition)));
    require(outcome((einloom_options){runtime}) == SIDE);
    einloom_runtime_release(runtime);
}

static void timing_is_done_again_with_a_new_solver(void **state) {
    einloom_options patient = {fresh_runtime(), .algo = EINLOOM_ALGO_DEFAULT_PATIENT};
    require(outcome(patient) == SIDE);
    require_ok(einloom_runtime_add_solver(patient.runtime, linked(&EAGER)));
    require(outcome(patient) == SIGNATURE);
    einloom_tuning_clear();
    einloom_runtime_release(patient.runtime);
}

static void an_alpha_of_zero_hides_no_nan(void **state) {
    call c = product((einloom_options){fresh_runtime()});
    require_ok(einloom_runtime_add_solver(c.options.runtime, linked(&EAGER)));
    c.operands[0] = filled(EINLOOM_F64, SHAPE(SIDE, SIDE), NAN);
    c.run.alpha = &(double){0};
    require(isnan(first(einsum(&c))));
    einloom_runtime_release(c.options.runtime);
}

static einloom_runtime *joining;

/* Stands for another thread that adds a solver in the middle of planning. */
static bool bid_and_add(const einloom_op_contraction *contraction, double *seconds,
                        int64_t *bytes) {
    if (joining)
        require_ok(einloom_runtime_add_solver(joining, linked(&EAGER)));
    return false;
}

static void a_plan_is_not_cached_for_solvers_that_it_outgrew(void **state) {
    static const einloom_op_solver solver = {bid_and_add, sign};
    static const einloom_op_definition adder = {EINLOOM_OPERATOR_ABI, "adder", .solver = &solver};
    einloom_runtime *runtime = fresh_runtime(), *other = fresh_runtime();
    require_ok(einloom_runtime_add_solver(runtime, linked(&adder)));
    require_ok(einloom_runtime_add_solver(other, linked(&adder)));
    einloom_release_memory();
    joining = runtime;
    outcome((einloom_options){runtime});
    joining = NULL;
    einloom_cache_stats stats;
    einloom_cache_info(&stats);
    assert_int_equal(stats.plan_bytes, 0);
    require(outcome((einloom_options){other}) == SIDE);
    einloom_runtime_release(runtime);
    einloom_runtime_release(other);
}

static void bad_definitions_and_additions(void **state) {
    static const einloom_op_definition namesake = {EINLOOM_OPERATOR_ABI, "packed", .solver = &slow};
    static const einloom_op_definition for_cuda = {EINLOOM_OPERATOR_ABI, "gpu",
                                                   EINLOOM_RUNTIME_CUDA, .solver = &slow};
    const einloom_operator *op = NULL;
    einloom_op_definition bad = {EINLOOM_OPERATOR_ABI, "bad"};
    require_error(einloom_operator_from_definition(&bad, &op), EINLOOM_ERROR_ARGUMENT, "a solver");
    bad.operation = &(einloom_op_operation){1, 1};
    require_error(einloom_operator_from_definition(&bad, &op), EINLOOM_ERROR_ARGUMENT, "infer");
    bad.abi_version++;
    require_error(einloom_operator_from_definition(&bad, &op), EINLOOM_ERROR_ABI, "ABI");
    require(!op);
    require_error(einloom_runtime_add_solver(NULL, linked(&namesake)), EINLOOM_ERROR_STATE, "name");
    require_error(einloom_runtime_add_solver(NULL, linked(&for_cuda)), EINLOOM_ERROR_RUNTIME,
                  "cuda");
}

static void architectures_that_serve_a_gpu(void **state) {
    static const struct {
        const char *built, *device;
        bool serves;
    } cases[] = {
        {"sm_80", "sm_86", true},       {"sm_86", "sm_80", false},
        {"sm_80", "sm_90", false},      {"sm_90a", "sm_90", true},
        {"sm_100a", "sm_103", false},   {"compute_80", "sm_120", true},
        {"compute_90", "sm_80", false}, {"gfx942", "gfx942:sramecc+:xnack-", true},
        {"gfx90", "gfx90a", false},     {"gfx90a:xnack-", "gfx90a:sramecc+:xnack-", true},
        {"sm_90", "gfx90a", false},     {"gfx90a:xnack+", "gfx90a:sramecc+:xnack-", false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (el_architecture_serves(cases[i].built, cases[i].device) != cases[i].serves)
            fail_case("%s on %s", cases[i].built, cases[i].device);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_solver_joins_one_runtime_from_then_on),
        cmocka_unit_test(a_solver_that_loses_is_not_used),
        cmocka_unit_test(timing_is_done_again_with_a_new_solver),
        cmocka_unit_test(an_alpha_of_zero_hides_no_nan),
        cmocka_unit_test(a_plan_is_not_cached_for_solvers_that_it_outgrew),
        cmocka_unit_test(bad_definitions_and_additions),
        cmocka_unit_test(architectures_that_serve_a_gpu),
    };
    return RUN_TESTS(tests, argc, argv);
}

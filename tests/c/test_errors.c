/* Bad input gets the right status and a message that names the cause, and changes no output. */
#include "support/api.h"

/* Makes the call, whose result is NULL or all ones and must stay so. */
static einloom_status refused(call *c) {
    einloom_tensor *given = c->result;
    einloom_status status = try_einsum(c);
    require(c->result == given);
    if (given)
        require_all(given, 1);
    return status;
}

/* A product of two matrices, into a given result. */
#define PRODUCT(...) refused(CALL("ij,jk->ik", {RAMP(2, 3), RAMP(3, 4)}, ONES(2, 4), __VA_ARGS__))

static einloom_status parse(const char *subscripts) {
    return refused(CALL(subscripts, {RAMP(2, 2), RAMP(2, 2)}, ONES(2, 2)));
}

static void syntax_errors_point_at_their_place(void **state) {
    require_error(parse("ij,j$->ik"), EINLOOM_ERROR_SYNTAX, "position 4",
                  "\n    ij,j$->ik\n        ^");
    require_error(parse("ij,j1->ik"), EINLOOM_ERROR_SYNTAX, "position 4");
    require_error(parse("ij,jk-ik"), EINLOOM_ERROR_SYNTAX, "position 5");
    require_error(parse("ij,jk>ik"), EINLOOM_ERROR_SYNTAX, "position 5");
    require_error(parse("ij,jk->i->k"), EINLOOM_ERROR_SYNTAX, "position 8");
    require_error(parse("ij,jk->i,k"), EINLOOM_ERROR_SYNTAX, "position 8");
    require_error(parse("i..,jk->ik"), EINLOOM_ERROR_SYNTAX, "position 1");
    require_error(parse("...i...,jk->ik"), EINLOOM_ERROR_SYNTAX, "position 4");
    require_error(parse("ij,jk->iz"), EINLOOM_ERROR_SYNTAX, "'z'");
}

static void malformed_utf8_is_refused(void **state) {
    /* Cut short, a stray continuation, overlong, a surrogate, and past the last code point. */
    static const char *const texts[] = {"ij,j\xce", "ij,j\x80", "ij,j\xc1\x81", "ij,j\xed\xa0\x80",
                                        "ij,j\xf4\x90\x80\x80"};
    for (int i = 0; i < COUNT_OF(texts); i++)
        require_error(parse(texts[i]), EINLOOM_ERROR_SYNTAX, "UTF-8");
}

static void mismatches_name_label_operands_and_extents(void **state) {
    require_error(refused(CALL("ij,k,jk->i", {ONES(2, 17), ONES(3), ONES(19, 3)}, ONES(2))),
                  EINLOOM_ERROR_SHAPE, "'j'", "operand 0", "operand 2", "17", "19");
    require_error(refused(CALL("α,α", {ONES(17), ONES(19)})), EINLOOM_ERROR_SHAPE, "'α'");
    require_error(refused(CALL("...,...", {ONES(17), ONES(2, 19)})), EINLOOM_ERROR_SHAPE, "17",
                  "19");
    require_error(refused(CALL(NULL, {ONES(17), ONES(19)},
                               .options.operand_labels = (einloom_list[]){LIST(512), LIST(512)})),
                  EINLOOM_ERROR_SHAPE, "512", "17", "19");
}

static void subscripts_must_fit_the_operands(void **state) {
    require_error(parse("ij,jkl->ik"), EINLOOM_ERROR_SHAPE, "operand 1");
    require_error(parse("i,jk->ik"), EINLOOM_ERROR_SHAPE, "operand 0");
    require_error(parse("ij->ji"), EINLOOM_ERROR_ARGUMENT, "1 operand", "2 were");
    require_error(parse("...j,jk->jk"), EINLOOM_ERROR_SHAPE, "...");
}

static void the_result_must_fit(void **state) {
    require_error(refused(CALL("ij->i", {RAMP(17, 3)}, ONES(19))), EINLOOM_ERROR_SHAPE, "17", "19");
    require_error(refused(CALL("ij->i", {RAMP(2, 3)}, ONES(2, 1))), EINLOOM_ERROR_SHAPE, "result");
    require_error(refused(CALL("ij->i", {RAMP(2, 3)}, filled(EINLOOM_F32, SHAPE(2), 1))),
                  EINLOOM_ERROR_TYPE, "f32", "f64");
    require_error(PRODUCT(.options.dtype = EINLOOM_C128), EINLOOM_ERROR_TYPE, "c128", "f64");

    void *data = einloom_tensor_data(ONES(4));
    for (int64_t stride = 0; stride < 2; stride++) {
        einloom_tensor *overlapping = view(data, EINLOOM_F64, SHAPE(2, 2), INTEGERS(stride, 1));
        require_error(refused(CALL("ij->ji", {RAMP(2, 2)}, overlapping)), EINLOOM_ERROR_SHAPE,
                      "overlap");
    }
}

static void the_addend_must_fit(void **state) {
    double one = 1;
    require_error(PRODUCT(.run = {.beta = &one, .addend = ONES(4, 2)}), EINLOOM_ERROR_SHAPE,
                  "addend");
    require_error(PRODUCT(.run = {.beta = &one, .addend = ramp(EINLOOM_F32, SHAPE(2, 4))}),
                  EINLOOM_ERROR_TYPE, "addend");
    require_error(refused(CALL("i->i", {RAMP(2)}, .run.beta = &one)), EINLOOM_ERROR_ARGUMENT,
                  "beta");
}

static void lossy_conversions_are_refused(void **state) {
    einloom_tensor *z = ramp(EINLOOM_C64, SHAPE(2));
    require_error(refused(CALL("i,i", {RAMP(2), z}, .options.dtype = EINLOOM_F64)),
                  EINLOOM_ERROR_TYPE, "operand 1", "c64");
    require_error(refused(CALL("i->", {RAMP(2)}, .options.dtype = EINLOOM_I64)), EINLOOM_ERROR_TYPE,
                  "operand 0", "i64");
}

static void options_out_of_range(void **state) {
    require_error(PRODUCT(.options.algo = -5), EINLOOM_ERROR_ARGUMENT, "algo", "-5");
    require_error(PRODUCT(.options.algo = 1), EINLOOM_ERROR_ARGUMENT, "algo");
    require_error(PRODUCT(.options.dtype = (einloom_dtype)77), EINLOOM_ERROR_TYPE, "77");
    require_error(PRODUCT(.options.order = (einloom_order)77), EINLOOM_ERROR_ARGUMENT, "order");
    require_error(PRODUCT(.options.optimize = (einloom_optimize)77), EINLOOM_ERROR_ARGUMENT,
                  "optimize");
    require_error(PRODUCT(.options.memory_limit = -1), EINLOOM_ERROR_ARGUMENT, "memory_limit");
    require_error(PRODUCT(.options.patient_seconds = -1), EINLOOM_ERROR_ARGUMENT,
                  "patient_seconds");
    require_error(PRODUCT(.options.conjugate = LIST(2)), EINLOOM_ERROR_ARGUMENT, "conjugate");
    require_error(refused(CALL(NULL, {RAMP(2)}, .options.operand_labels = &LIST(-7))),
                  EINLOOM_ERROR_ARGUMENT, "-7");
}

static void forcing_an_algorithm_needs_two_operands(void **state) {
    for (int algo = EINLOOM_ALGO_GETT; algo <= EINLOOM_ALGO_TTGT; algo++)
        require_error(refused(CALL("ij->ji", {RAMP(2, 2)}, ONES(2, 2), .options.algo = algo)),
                      EINLOOM_ERROR_ARGUMENT, "two");
}

static void bad_paths(void **state) {
    const einloom_list out_of_range = LIST(0, 2), repeated = LIST(1, 1), pair = LIST(0, 1);
    require_error(PRODUCT(.options = {.path = &out_of_range, .path_length = 1}),
                  EINLOOM_ERROR_ARGUMENT, "path");
    require_error(PRODUCT(.options = {.path = &repeated, .path_length = 1}), EINLOOM_ERROR_ARGUMENT,
                  "path");
    require_error(refused(CALL("i,i,i", {RAMP(2), RAMP(2), RAMP(2)},
                               .options = {.path = &pair, .path_length = 1})),
                  EINLOOM_ERROR_ARGUMENT, "path");
}

static void null_arguments(void **state) {
    einloom_tensor *operands[] = {RAMP(2), NULL}, *result = NULL;
    require_error(einloom_einsum("i,i", 2, operands, &result, NULL, NULL), EINLOOM_ERROR_ARGUMENT,
                  "operand 1");
    require_error(einloom_einsum("i", 1, NULL, &result, NULL, NULL), EINLOOM_ERROR_ARGUMENT,
                  "operands");
    require_error(einloom_einsum("", 0, operands, &result, NULL, NULL), EINLOOM_ERROR_ARGUMENT,
                  "operand");
    require_error(einloom_einsum("i", 1, operands, NULL, NULL, NULL), EINLOOM_ERROR_ARGUMENT,
                  "result");
    require_error(einloom_einsum(NULL, 1, operands, &result, NULL, NULL), EINLOOM_ERROR_ARGUMENT,
                  "subscripts");
    require_error(einloom_plan_run(NULL, 1, operands, &result, NULL), EINLOOM_ERROR_ARGUMENT,
                  "plan");
    require_error(refused(CALL("i,i", {RAMP(2), outline(SHAPE(2))})), EINLOOM_ERROR_ARGUMENT,
                  "operand 1");
    assert_null(result);
}

static void results_past_the_limits(void **state) {
    int64_t ones[40];
    for (int axis = 0; axis < COUNT_OF(ones); axis++)
        ones[axis] = 1;
    einloom_tensor *unit = filled(EINLOOM_F64, (shape){COUNT_OF(ones), ones}, 1);
    require_error(refused(CALL("...,abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN", {unit, unit})),
                  EINLOOM_ERROR_LIMIT, "64");

    einloom_tensor *vast = view(&(double){1}, EINLOOM_F64, SHAPE(INT64_C(1) << 40), INTEGERS(0));
    require_error(refused(CALL("i,j->ij", {vast, vast})), EINLOOM_ERROR_LIMIT, "2^56");
}

/* A program built against another version of the headers passes structs of another size. */
static void option_structs_may_be_shorter_or_longer(void **state) {
    struct {
        einloom_options known;
        int64_t newer;
    } options = {.known.algo = 77};
    einloom_run_options run = {.alpha = &(double){2}, .beta = &(double){100}};
    einloom_tensor *operand = RAMP(3), *result = ONES(3);
    require_ok(einloom_einsum_sized("i", 1, &operand, &result, &options.known,
                                    offsetof(einloom_options, algo), &run,
                                    offsetof(einloom_run_options, beta)));
    require_values(result, VALUES(2, 4, 6));

    options.known.algo = 0;
    require_ok(
        einloom_einsum_sized("i", 1, &operand, &result, &options.known, sizeof options, NULL, 0));
    require_values(result, VALUES(1, 2, 3));
    options.newer = 1;
    require_error(
        einloom_einsum_sized("i", 1, &operand, &result, &options.known, sizeof options, NULL, 0),
        EINLOOM_ERROR_ARGUMENT, einloom_version());
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax_errors_point_at_their_place),
        cmocka_unit_test(malformed_utf8_is_refused),
        cmocka_unit_test(mismatches_name_label_operands_and_extents),
        cmocka_unit_test(subscripts_must_fit_the_operands),
        cmocka_unit_test(the_result_must_fit),
        cmocka_unit_test(the_addend_must_fit),
        cmocka_unit_test(lossy_conversions_are_refused),
        cmocka_unit_test(options_out_of_range),
        cmocka_unit_test(forcing_an_algorithm_needs_two_operands),
        cmocka_unit_test(bad_paths),
        cmocka_unit_test(null_arguments),
        cmocka_unit_test(results_past_the_limits),
        cmocka_unit_test(option_structs_may_be_shorter_or_longer),
    };
    return RUN_TESTS(tests, argc, argv);
}

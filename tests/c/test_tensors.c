/* Tensor handles, the layout and type of new results, and the half-precision formats. */
#include "support/api.h"

#include "base/half.h"

#include <math.h>

static void require_strides(const einloom_tensor *tensor, einloom_list expected) {
    assert_int_equal(einloom_tensor_rank(tensor), expected.count);
    assert_memory_equal(einloom_tensor_strides(tensor), expected.values,
                        (size_t)expected.count * sizeof(int64_t));
}

static void views_report_what_they_were_given(void **state) {
    float data[24];
    einloom_tensor *tensor = view(data, EINLOOM_F32, SHAPE(2, 3, 4), NULL);
    assert_ptr_equal(einloom_tensor_data(tensor), data);
    assert_int_equal(einloom_tensor_dtype(tensor), EINLOOM_F32);
    require_shape(tensor, SHAPE(2, 3, 4));
    require_strides(tensor, LIST(12, 4, 1));
    require_strides(view(data + 9, EINLOOM_F32, SHAPE(2, 3), INTEGERS(0, -4)), LIST(0, -4));
    assert_int_equal(einloom_dtype_size(EINLOOM_C128), 16);
    assert_int_equal(einloom_dtype_size((einloom_dtype)77), 0);
}

static einloom_status try_view(void *data, einloom_dtype dtype, shape of, const int64_t *strides) {
    einloom_tensor *tensor = NULL;
    einloom_status status = einloom_tensor_view(data, dtype, of.rank, of.extents, strides, &tensor);
    assert_null(tensor);
    return status;
}

static void bad_views_are_refused(void **state) {
    double data[2] = {0};
    int64_t vast = INT64_C(1) << 40, zeros[EINLOOM_MAX_RANK + 1] = {0};
    require_error(try_view(data, EINLOOM_DTYPE_DEFAULT, SHAPE(2), NULL), EINLOOM_ERROR_TYPE,
                  "type");
    require_error(try_view(data, EINLOOM_F64, SHAPE(2, -3), NULL), EINLOOM_ERROR_SHAPE, "-3");
    require_error(try_view(data, EINLOOM_F64, (shape){1, NULL}, NULL), EINLOOM_ERROR_ARGUMENT,
                  "shape");
    require_error(try_view((char *)data + 4, EINLOOM_F64, SHAPE(1), NULL), EINLOOM_ERROR_ARGUMENT,
                  "align");
    require_error(try_view(data, EINLOOM_F64, (shape){COUNT_OF(zeros), zeros}, NULL),
                  EINLOOM_ERROR_LIMIT, "65");
    require_error(try_view(data, EINLOOM_F64, SHAPE(vast, vast), NULL), EINLOOM_ERROR_LIMIT,
                  "tensor");
    require_error(try_view(data, EINLOOM_F64, SHAPE(3), INTEGERS(INT64_MIN)), EINLOOM_ERROR_LIMIT,
                  "tensor");
}

static void new_results_take_the_order_asked_for(void **state) {
    einloom_tensor *c_ordered = RAMP(2, 3);
    einloom_tensor *fortran =
        view(einloom_tensor_data(c_ordered), EINLOOM_F64, SHAPE(2, 3), INTEGERS(1, 2));
    einloom_options keeping = {.order = EINLOOM_ORDER_KEEP};
    require_strides(einsum(CALL("ij,ij->ij", {fortran, fortran})), LIST(3, 1));
    require_strides(einsum(CALL("ij->ij", {c_ordered}, .options.order = EINLOOM_ORDER_FORTRAN)),
                    LIST(1, 2));
    require_strides(einsum(CALL("ij,ij->ij", {fortran, fortran}, .options = keeping)), LIST(1, 2));
    require_strides(einsum(CALL("ij,ij->ij", {fortran, c_ordered}, .options = keeping)),
                    LIST(3, 1));
}

static void a_result_that_is_a_view_keeps_its_storage_alive(void **state) {
    einloom_tensor *owner = NULL;
    require_ok(einloom_tensor_create(EINLOOM_F64, 2, INTEGERS(2, 2), &owner));
    einsum(CALL("ij->ij", {RAMP(2, 2)}, owner));
    einloom_tensor *diagonal = einsum(CALL("ii->i", {owner}, .options.order = EINLOOM_ORDER_KEEP));
    assert_ptr_equal(einloom_tensor_data(diagonal), einloom_tensor_data(owner));
    assert_ptr_not_equal(einloom_tensor_data(einsum(CALL("ii->i", {owner}))),
                         einloom_tensor_data(owner));
    einloom_tensor_release(owner);
    /* This would be given the same block, had it been freed. */
    ONES(2, 2);
    require_values(diagonal, VALUES(1, 4));
}

static void types_are_promoted_as_in_numpy(void **state) {
    static const einloom_dtype cases[][3] = {
        {EINLOOM_F32, EINLOOM_F64, EINLOOM_F64},  {EINLOOM_F32, EINLOOM_C64, EINLOOM_C64},
        {EINLOOM_F64, EINLOOM_C64, EINLOOM_C128}, {EINLOOM_I32, EINLOOM_I64, EINLOOM_I64},
        {EINLOOM_I32, EINLOOM_F32, EINLOOM_F64},  {EINLOOM_I64, EINLOOM_C64, EINLOOM_C128},
        {EINLOOM_F16, EINLOOM_F32, EINLOOM_F32},  {EINLOOM_F16, EINLOOM_I32, EINLOOM_F64},
        {EINLOOM_F16, EINLOOM_BF16, EINLOOM_F32}, {EINLOOM_BF16, EINLOOM_C64, EINLOOM_C64}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        for (int first = 0; first < 2; first++) {
            einloom_tensor *result = einsum(CALL(
                "i,i", {ramp(cases[i][first], SHAPE(3)), ramp(cases[i][1 - first], SHAPE(3))}));
            assert_int_equal(einloom_tensor_dtype(result), cases[i][2]);
            require_all(result, 14);
        }
    }
}

typedef struct {
    int mantissa_bits;
    float (*to_float)(uint16_t);
    uint16_t (*from_float)(float);
} half_format;

/* The value of a positive half's bits, by the definition. Infinity reads as the next power of 2. */
static double decode(const half_format *format, int bits) {
    int unit = 1 << format->mantissa_bits, exponent = bits / unit, bias = 0x4000 / unit - 1;
    return exponent == 0 ? ldexp(bits, 1 - bias - format->mantissa_bits)
                         : ldexp(unit + bits % unit, exponent - bias - format->mantissa_bits);
}

/* The oracle of the other tests relies on these conversions, so every value is checked. */
static void check_half_format(const half_format *format) {
    int infinity = 0x8000 - (1 << format->mantissa_bits);
    for (int bits = 0; bits < infinity; bits++) {
        float value = (float)decode(format, bits);
        float middle = (float)((decode(format, bits) + decode(format, bits + 1)) / 2);
        require(format->to_float((uint16_t)bits) == value);
        require(format->to_float((uint16_t)(bits | 0x8000)) == -value);
        require(format->from_float(-value) == (bits | 0x8000));
        require(format->from_float(nextafterf(middle, 0)) == bits);
        require(format->from_float(middle) == bits + bits % 2);
        require(format->from_float(nextafterf(middle, INFINITY)) == bits + 1);
    }
    require(isinf(format->to_float((uint16_t)infinity)) &&
            format->from_float(INFINITY) == infinity);
    require(isnan(format->to_float(format->from_float(el_float_from_bits(0x7f800001)))));
}

static void halves_round_to_nearest_even(void **state) {
    check_half_format(&(half_format){10, el_f16_to_float, el_f16_from_float});
    check_half_format(&(half_format){7, el_bf16_to_float, el_bf16_from_float});
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_report_what_they_were_given),
        cmocka_unit_test(bad_views_are_refused),
        cmocka_unit_test(new_results_take_the_order_asked_for),
        cmocka_unit_test(a_result_that_is_a_view_keeps_its_storage_alive),
        cmocka_unit_test(types_are_promoted_as_in_numpy),
        cmocka_unit_test(halves_round_to_nearest_even),
    };
    return RUN_TESTS(tests, argc, argv);
}

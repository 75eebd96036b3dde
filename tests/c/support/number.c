/* Reference arithmetic, from the definitions and the C library's long double functions. */
#include "number.h"

#include "base/half.h"
#include "cases.h"

#include <complex.h>
#include <math.h>

number number_from_parts(long double real, long double imag) {
    double bound = imag == 0 ? fabs((double)real) : sqrt((double)(real * real + imag * imag));
    return (number){real, imag, bound, 0};
}

number number_from_integer(int64_t value) {
    return (number){(long double)value, 0, fabs((double)value), (uint64_t)value};
}

number number_load(einloom_dtype dtype, const void *address) {
    const float *f32 = address;
    const double *f64 = address;
    bool is_complex = el_dtype_is_complex(dtype);
    switch (el_dtype_real(dtype)) {
    case EINLOOM_F32:
        return number_from_parts(f32[0], is_complex ? f32[1] : 0);
    case EINLOOM_F64:
        return number_from_parts(f64[0], is_complex ? f64[1] : 0);
    case EINLOOM_I32:
        return number_from_integer(*(const int32_t *)address);
    case EINLOOM_I64:
        return number_from_integer(*(const int64_t *)address);
    case EINLOOM_F16:
        return number_from_parts(el_f16_to_float(*(const uint16_t *)address), 0);
    default:
        return number_from_parts(el_bf16_to_float(*(const uint16_t *)address), 0);
    }
}

void number_store(einloom_dtype dtype, void *address, number value) {
    if (dtype == EINLOOM_C64)
        ((float *)address)[1] = (float)value.imag;
    if (dtype == EINLOOM_C128)
        ((double *)address)[1] = (double)value.imag;
    switch (el_dtype_real(dtype)) {
    case EINLOOM_F32:
        *(float *)address = (float)value.real;
        break;
    case EINLOOM_F64:
        *(double *)address = (double)value.real;
        break;
    case EINLOOM_I32:
        *(int32_t *)address = (int32_t)value.integer;
        break;
    case EINLOOM_I64:
        *(int64_t *)address = (int64_t)value.integer;
        break;
    case EINLOOM_F16:
        *(uint16_t *)address = el_f16_from_float((float)value.real);
        break;
    default:
        *(uint16_t *)address = el_bf16_from_float((float)value.real);
    }
}

number number_convert(einloom_dtype dtype, number value) {
    union {
        float f32[2];
        double f64[2];
        int32_t i32;
        int64_t i64;
        uint16_t half;
    } element = {.f64 = {0, 0}};
    number_store(dtype, &element, value);
    return number_load(dtype, &element);
}

static number wrap(einloom_dtype compute, uint64_t value) {
    return number_from_integer(compute == EINLOOM_I32 ? (int32_t)value : (int64_t)value);
}

static number combine_integers(einloom_dtype compute, einloom_binary_op op, uint64_t left,
                               uint64_t right) {
    if (op == EINLOOM_OP_ADD)
        return wrap(compute, left + right);
    if (op == EINLOOM_OP_MULTIPLY)
        return wrap(compute, left * right);
    return wrap(compute, ((int64_t)left > (int64_t)right) == (op == EINLOOM_OP_MAX) ? left : right);
}

static number multiply(bool is_complex, const number *a, const number *b) {
    if (!is_complex)
        return (number){a->real * b->real, 0, a->bound * b->bound, 0};
    return (number){a->real * b->real - a->imag * b->imag, a->real * b->imag + a->imag * b->real,
                    a->bound * b->bound, 0};
}

static number reciprocal(bool is_complex, const number *value) {
    if (!is_complex)
        return number_from_parts(1 / value->real, 0);
    long double norm = value->real * value->real + value->imag * value->imag;
    return number_from_parts(value->real / norm, -value->imag / norm);
}

static number extreme(einloom_binary_op op, const number *left, const number *right) {
    if (isnan(left->real) || isnan(right->real))
        return number_from_parts(NAN, 0);
    number chosen = (left->real > right->real) == (op == EINLOOM_OP_MAX) ? *left : *right;
    chosen.bound = fmax(left->bound, right->bound);
    return chosen;
}

number number_combine(einloom_dtype compute, einloom_binary_op op, const number *left,
                      const number *right) {
    if (el_dtype_is_integer(compute))
        return combine_integers(compute, op, left->integer, right->integer);
    bool is_complex = el_dtype_is_complex(compute);
    if (op == EINLOOM_OP_ADD)
        return (number){left->real + right->real, left->imag + right->imag,
                        left->bound + right->bound, 0};
    if (op == EINLOOM_OP_MULTIPLY)
        return multiply(is_complex, left, right);
    if (op != EINLOOM_OP_DIVIDE)
        return extreme(op, left, right);
    number inverse = reciprocal(is_complex, right);
    return multiply(is_complex, left, &inverse);
}

static long double relu(long double x) {
    return x < 0 ? 0 : x;
}

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

static long double softplus(long double x) {
    return log1pl(expl(x));
}

static long double softsign(long double x) {
    return x / (1 + fabsl(x));
}

static long double swish(long double x) {
    return x * sigmoid(x);
}

static long double mish(long double x) {
    return x * tanhl(softplus(x));
}

static const struct {
    long double (*of_real)(long double);
    long double complex (*of_complex)(long double complex);
} functions[] = {
    [EINLOOM_OP_RELU] = {relu, NULL},         [EINLOOM_OP_FLOOR] = {floorl, NULL},
    [EINLOOM_OP_CEIL] = {ceill, NULL},        [EINLOOM_OP_SQRT] = {sqrtl, csqrtl},
    [EINLOOM_OP_EXP] = {expl, cexpl},         [EINLOOM_OP_LOG] = {logl, clogl},
    [EINLOOM_OP_SIN] = {sinl, csinl},         [EINLOOM_OP_COS] = {cosl, ccosl},
    [EINLOOM_OP_TAN] = {tanl, ctanl},         [EINLOOM_OP_ASIN] = {asinl, casinl},
    [EINLOOM_OP_ACOS] = {acosl, cacosl},      [EINLOOM_OP_ATAN] = {atanl, catanl},
    [EINLOOM_OP_SINH] = {sinhl, csinhl},      [EINLOOM_OP_COSH] = {coshl, ccoshl},
    [EINLOOM_OP_TANH] = {tanhl, ctanhl},      [EINLOOM_OP_ASINH] = {asinhl, casinhl},
    [EINLOOM_OP_ACOSH] = {acoshl, cacoshl},   [EINLOOM_OP_ATANH] = {atanhl, catanhl},
    [EINLOOM_OP_SIGMOID] = {sigmoid, NULL},   [EINLOOM_OP_SOFTPLUS] = {softplus, NULL},
    [EINLOOM_OP_SOFTSIGN] = {softsign, NULL}, [EINLOOM_OP_SWISH] = {swish, NULL},
    [EINLOOM_OP_MISH] = {mish, NULL},
};

static number apply_to_integer(einloom_dtype compute, einloom_unary_op function, uint64_t value) {
    bool negative = (int64_t)value < 0;
    if (function == EINLOOM_OP_IMAG || (function == EINLOOM_OP_RELU && negative))
        return number_from_integer(0);
    if (function == EINLOOM_OP_NEGATE || (function == EINLOOM_OP_ABS && negative))
        return wrap(compute, -value);
    return wrap(compute, value);
}

static number apply_from_table(bool is_complex, einloom_unary_op function, number value) {
    if (!is_complex)
        return number_from_parts(functions[function].of_real(value.real), 0);
    require(functions[function].of_complex);
    long double complex result =
        functions[function].of_complex(__builtin_complex(value.real, value.imag));
    return number_from_parts(creall(result), cimagl(result));
}

number number_apply(einloom_dtype compute, einloom_unary_op function, number value) {
    if (el_dtype_is_integer(compute))
        return apply_to_integer(compute, function, value.integer);
    switch (function) {
    case EINLOOM_OP_IDENTITY:
        return value;
    case EINLOOM_OP_CONJUGATE:
        return number_from_parts(value.real, -value.imag);
    case EINLOOM_OP_REAL:
        return number_from_parts(value.real, 0);
    case EINLOOM_OP_IMAG:
        return number_from_parts(value.imag, 0);
    case EINLOOM_OP_NEGATE:
        return number_from_parts(-value.real, -value.imag);
    case EINLOOM_OP_ABS:
        return number_from_parts(hypotl(value.real, value.imag), 0);
    case EINLOOM_OP_RECIPROCAL:
        return reciprocal(el_dtype_is_complex(compute), &value);
    default:
        return apply_from_table(el_dtype_is_complex(compute), function, value);
    }
}

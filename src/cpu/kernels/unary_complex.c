/* Unary functions of complex numbers. Those that only move signs and parts are vectorised. The rest
 * come from the C library, which gets the branch cuts and special values right. */
#include "cpu/simd/element.h"

#include <complex.h>

#if EL_REAL_BITS == 32
#define SCALAR(name) name##f
typedef float complex number;
#else
#define SCALAR(name) name
typedef double complex number;
#endif

static number absolute(number z) {
    return SCALAR(cabs)(z);
}

static number reciprocal(number z) {
    return 1 / z;
}

static number (*const by_element[EINLOOM_OP_MISH + 1])(number) = {
    [EINLOOM_OP_ABS] = absolute,         [EINLOOM_OP_RECIPROCAL] = reciprocal,
    [EINLOOM_OP_SQRT] = SCALAR(csqrt),   [EINLOOM_OP_EXP] = SCALAR(cexp),
    [EINLOOM_OP_LOG] = SCALAR(clog),     [EINLOOM_OP_SIN] = SCALAR(csin),
    [EINLOOM_OP_COS] = SCALAR(ccos),     [EINLOOM_OP_TAN] = SCALAR(ctan),
    [EINLOOM_OP_ASIN] = SCALAR(casin),   [EINLOOM_OP_ACOS] = SCALAR(cacos),
    [EINLOOM_OP_ATAN] = SCALAR(catan),   [EINLOOM_OP_SINH] = SCALAR(csinh),
    [EINLOOM_OP_COSH] = SCALAR(ccosh),   [EINLOOM_OP_TANH] = SCALAR(ctanh),
    [EINLOOM_OP_ASINH] = SCALAR(casinh), [EINLOOM_OP_ACOSH] = SCALAR(cacosh),
    [EINLOOM_OP_ATANH] = SCALAR(catanh)};

INLINE vec rearrange(einloom_unary_op function, vec z) {
    switch (function) {
    case EINLOOM_OP_CONJUGATE:
        return z * v_alternate(1, -1);
    case EINLOOM_OP_REAL:
        return SHUFFLE(z, v_splat(0), LANE_EVEN_BLOCKS, 1);
    case EINLOOM_OP_IMAG:
        return SHUFFLE(z, v_splat(0), LANE_ODD_BLOCKS, 1);
    case EINLOOM_OP_NEGATE:
        return -z;
    default:
        return z;
    }
}

static void apply(einloom_unary_op function, void *to, const void *from, int64_t count) {
    number *results = to;
    const number *arguments = from;
    if (by_element[function]) {
        for (int64_t i = 0; i < count; i++)
            results[i] = by_element[function](arguments[i]);
        return;
    }
    for (int64_t at = 0; at < count; at += LANES) {
        prefix first = e_prefix(count - at < LANES ? count - at : LANES);
        v_store_prefix(results + at, rearrange(function, v_load_prefix(arguments + at, first)),
                       first);
    }
}

const el_unary_kernels EL_KERNEL_EXPORT(unary) = {apply};

/* Facts about element types, and a scalar that can hold a value of any of them. */
#ifndef EL_BASE_DTYPE_H
#define EL_BASE_DTYPE_H

#include <einloom/tensor.h>
#include <stdbool.h>

enum {
    EL_DTYPE_END = EINLOOM_BF16 + 1
};

static inline bool el_dtype_is_valid(einloom_dtype dtype) {
    return dtype >= EINLOOM_F32 && dtype <= EINLOOM_BF16;
}

static inline int el_dtype_size(einloom_dtype dtype) {
    static const int sizes[EL_DTYPE_END] = {
        [EINLOOM_F32] = 4, [EINLOOM_F64] = 8, [EINLOOM_C64] = 8, [EINLOOM_C128] = 16,
        [EINLOOM_I32] = 4, [EINLOOM_I64] = 8, [EINLOOM_F16] = 2, [EINLOOM_BF16] = 2};
    return sizes[dtype];
}

static inline bool el_dtype_is_complex(einloom_dtype dtype) {
    return dtype == EINLOOM_C64 || dtype == EINLOOM_C128;
}

static inline bool el_dtype_is_integer(einloom_dtype dtype) {
    return dtype == EINLOOM_I32 || dtype == EINLOOM_I64;
}

static inline bool el_dtype_is_half(einloom_dtype dtype) {
    return dtype == EINLOOM_F16 || dtype == EINLOOM_BF16;
}

/* The type of a complex number's parts; any other type is its own. */
static inline einloom_dtype el_dtype_real(einloom_dtype dtype) {
    if (dtype == EINLOOM_C64)
        return EINLOOM_F32;
    return dtype == EINLOOM_C128 ? EINLOOM_F64 : dtype;
}

/* The type in which arithmetic on stored values is done. */
static inline einloom_dtype el_dtype_compute(einloom_dtype dtype) {
    return el_dtype_is_half(dtype) ? EINLOOM_F32 : dtype;
}

const char *el_dtype_name(einloom_dtype dtype);

/* The smallest type that holds both, by NumPy's rules. */
einloom_dtype el_dtype_promote(einloom_dtype a, einloom_dtype b);

/* For integer types `integer` is exact and `real` its nearest double; other types ignore it. */
typedef struct {
    double real, imag;
    int64_t integer;
} el_scalar;

#define EL_ONE ((el_scalar){.real = 1, .integer = 1})
#define EL_ZERO ((el_scalar){.real = 0})

static inline bool el_scalar_is(el_scalar scalar, double value) {
    return scalar.real == value && scalar.imag == 0;
}

/* Reads one element, of any alignment. */
el_scalar el_scalar_read(const void *element, einloom_dtype dtype);

#endif

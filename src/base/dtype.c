/* Names, promotion and scalars of the element types. */
#include "base/dtype.h"

#include "base/half.h"

#include <string.h>

int64_t einloom_dtype_size(einloom_dtype dtype) {
    return el_dtype_is_valid(dtype) ? el_dtype_size(dtype) : 0;
}

const char *el_dtype_name(einloom_dtype dtype) {
    static const char *const names[EL_DTYPE_END] = {
        [EINLOOM_F32] = "f32",   [EINLOOM_F64] = "f64",  [EINLOOM_C64] = "c64",
        [EINLOOM_C128] = "c128", [EINLOOM_I32] = "i32",  [EINLOOM_I64] = "i64",
        [EINLOOM_F16] = "f16",   [EINLOOM_BF16] = "bf16"};
    return el_dtype_is_valid(dtype) ? names[dtype] : "none";
}

static bool needs_double(einloom_dtype dtype) {
    return el_dtype_real(dtype) == EINLOOM_F64 || el_dtype_is_integer(dtype);
}

einloom_dtype el_dtype_promote(einloom_dtype a, einloom_dtype b) {
    if (a == b)
        return a;
    if (el_dtype_is_integer(a) && el_dtype_is_integer(b))
        return EINLOOM_I64;
    bool wide = needs_double(a) || needs_double(b);
    if (el_dtype_is_complex(a) || el_dtype_is_complex(b))
        return wide ? EINLOOM_C128 : EINLOOM_C64;
    return wide ? EINLOOM_F64 : EINLOOM_F32;
}

el_scalar el_scalar_read(const void *element, einloom_dtype dtype) {
    union {
        double f64[2];
        float f32[2];
        int64_t i64;
        int32_t i32;
        uint16_t half;
    } value = {.f64 = {0, 0}};
    memcpy(&value, element, (size_t)el_dtype_size(dtype));
    switch (el_dtype_real(dtype)) {
    case EINLOOM_F32:
        return (el_scalar){.real = value.f32[0], .imag = value.f32[1]};
    case EINLOOM_I32:
        return (el_scalar){.real = value.i32, .integer = value.i32};
    case EINLOOM_I64:
        return (el_scalar){.real = (double)value.i64, .integer = value.i64};
    case EINLOOM_F16:
        return (el_scalar){.real = el_f16_to_float(value.half)};
    case EINLOOM_BF16:
        return (el_scalar){.real = el_bf16_to_float(value.half)};
    default:
        return (el_scalar){.real = value.f64[0], .imag = value.f64[1]};
    }
}

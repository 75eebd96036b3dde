/* Widening one number. Halves are decoded by hand, since C11 has no such types. */
#include "scalars.h"

#include <math.h>
#include <string.h>

static double decode_half(uint16_t bits, int fraction_bits) {
    int one = 1 << fraction_bits, top = 0x7fff >> fraction_bits, bias = top / 2;
    int fraction = bits & (one - 1), exponent = (bits & 0x7fff) >> fraction_bits;
    double magnitude = ldexp(fraction, 1 - bias - fraction_bits);
    if (exponent == top)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent > 0)
        magnitude = ldexp(one + fraction, exponent - bias - fraction_bits);
    return bits >> 15 ? -magnitude : magnitude;
}

tapp_scalar tapp_scalar_convert(const void *given, einloom_dtype from, einloom_dtype to,
                                bool conjugate) {
    tapp_scalar scalar = {.value.f64 = {0, 0}};
    memcpy(&scalar.value, given, (size_t)einloom_dtype_size(from));
    double real = scalar.value.f64[0], imag = scalar.value.f64[1];
    if (from == EINLOOM_F16 || from == EINLOOM_BF16) {
        real = decode_half(scalar.value.half, from == EINLOOM_F16 ? 10 : 7);
    } else if (from == EINLOOM_F32 || from == EINLOOM_C64) {
        real = scalar.value.f32[0];
        imag = scalar.value.f32[1];
    }
    imag = conjugate ? -imag : imag;
    scalar.is_zero = real == 0 && imag == 0;
    if (to == EINLOOM_F32 || to == EINLOOM_C64) {
        scalar.value.f32[0] = (float)real;
        scalar.value.f32[1] = (float)imag;
    } else if (to == EINLOOM_F64 || to == EINLOOM_C128) {
        scalar.value.f64[0] = real;
        scalar.value.f64[1] = imag;
    }
    return scalar;
}

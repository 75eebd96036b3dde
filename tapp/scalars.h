/* alpha and beta, which come in D's type and go to a plan in the type that it writes. */
#ifndef TAPP_SCALARS_H
#define TAPP_SCALARS_H

#include <einloom/tensor.h>

typedef struct {
    /* A real type takes the first part alone. */
    union {
        uint16_t half;
        float f32[2];
        double f64[2];
    } value;
    bool is_zero;
} tapp_scalar;

/* `to` is `from`, or else f32, f64 or a complex type that holds all its values. */
tapp_scalar tapp_scalar_convert(const void *given, einloom_dtype from, einloom_dtype to,
                                bool conjugate);

#endif

/* Numbers of any element type, held in more precision than the library computes with. */
#ifndef TESTS_NUMBER_H
#define TESTS_NUMBER_H

#include "base/dtype.h"

#include <einloom/primitives.h>

typedef struct {
    long double real, imag;
    /* What the magnitude would be had nothing cancelled. Rounding errors are in proportion. */
    double bound;
    uint64_t integer; /* the value in integer arithmetic, which wraps */
} number;

number number_from_parts(long double real, long double imag);
number number_from_integer(int64_t value);

number number_load(einloom_dtype dtype, const void *address);
void number_store(einloom_dtype dtype, void *address, number value);
/* The value after being stored as `dtype`. */
number number_convert(einloom_dtype dtype, number value);

/* `compute` decides between integer, real and complex arithmetic. */
number number_combine(einloom_dtype compute, einloom_binary_op op, const number *left,
                      const number *right);
number number_apply(einloom_dtype compute, einloom_unary_op function, number value);

#endif

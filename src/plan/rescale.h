/* The arithmetic of a rescaled run. Each tensor is divided by a power of two as it is made, which
 * rounds nothing. Every tensor is a factor of the result once, so the powers simply add up. */
#ifndef EL_PLAN_RESCALE_H
#define EL_PLAN_RESCALE_H

#include "plan/plan.h"

typedef struct {
    el_exponent slice; /* of what has been made so far */
    el_exponent sum;
    double weight; /* that the slice is added to the sum with */
} el_scales;

/* `extremes` has a tensor's largest and smallest part, in `dtype`, each at the start of a grain of
 * the workspace. Gives the factor that normalises the tensor. */
double el_scales_normalize(el_scales *scales, const char *extremes, einloom_dtype dtype);

/* Takes the larger of the two exponents for the sum. Gives the factor on the sum so far. */
double el_scales_align(el_scales *scales, einloom_dtype dtype);

#endif

/* A prepared formula as the library's tensors and scalars, for running through the public
 * interface. */
#ifndef TESTS_BINDING_H
#define TESTS_BINDING_H

#include "formula.h"

typedef struct {
    double storage[2];
} scalar;

typedef struct {
    einloom_tensor *operands[MAX_TERMS];
    einloom_tensor *result, *addend;
    scalar alpha, beta, scales[MAX_TERMS];
    /* The result's type, or the default where that must come to the same. */
    einloom_dtype dtype;
} binding;

/* Prepares the formula. */
binding bind_formula(formula *f);
/* Destroys the formula too. */
void unbind_formula(formula *f, const binding *bound);

/* A pointer to the scalar, or now and then NULL if its value is the one that NULL stands for. */
const void *scalar_argument(const scalar *stored, number value, double implied);

/* Whether the formula can do without the result's present values. */
bool allows_new_result(const formula *f);
/* Checks a result that the library allocated, and releases it. */
void check_new_result(const formula *f, einloom_tensor *result);

#endif

/* What the elementwise rules share, beyond scope.h. */
#ifndef EL_OPS_ARITHMETIC_H
#define EL_OPS_ARITHMETIC_H

#include "ops/scope.h"

/* One or two plain terms, broadcast against each other. `alpha` may be NULL. */
einloom_status el_run_terms(einloom_runtime *runtime, int count, const einloom_term *terms,
                            einloom_dtype dtype, const el_scalar *alpha, einloom_tensor **result);

/* Plain, for real tensors: 1 where they are equal, as equal infinities are, and else 0. */
einloom_tensor *el_are_equal(el_scope *s, einloom_tensor *x, einloom_tensor *y);

/* reduce.c: folds the first axis by MULTIPLY, MAX or MIN. */
einloom_tensor *el_fold_first_axis(el_scope *s, einloom_binary_op fold, einloom_tensor *x);

#endif

/* What the cotangents of singular vectors and eigenvectors tell about the loss. `overlap` is
 * V^H times V's cotangent, summed over U and V for an SVD, or NULL for zero. */
#ifndef EL_OPS_LINALG_GAUGE_H
#define EL_OPS_LINALG_GAUGE_H

#include "ops/linalg/spectrum.h"

/* Fails if the loss changes with a complex vector's phase. A cotangent may be NULL. */
void el_require_phase_invariance(el_scope *s, const char *function, einloom_tensor *overlap,
                                 einloom_tensor *cotangent, einloom_tensor *other_cotangent);

/* A loss that sees the values as a vector leaves the rest of a multiplet's block out of their
 * cotangent, `of_values`. That part is known for pairs which the loss sees only as products of
 * vectors and value, as it does if scaling either changes it alike. Gives it, or NULL for zero. */
einloom_tensor *el_hidden_cotangent(el_scope *s, const el_spectrum *spectrum,
                                    einloom_tensor *values, einloom_tensor *overlap,
                                    einloom_tensor *of_values);

#endif

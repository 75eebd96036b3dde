/* The SVD in formulas. */
#ifndef EL_OPS_LINALG_SVD_H
#define EL_OPS_LINALG_SVD_H

#include "ops/linalg/spectrum.h"

typedef struct {
    einloom_svd_options limits; /* only those on the rank are read */
    el_grouping grouping;
    bool shows_vectors; /* to a loss, whose phases must then be checked */
    bool shows_values;  /* only as a vector, beside the unscaled singular vectors */
} el_svd_request;

/* A V = U M and A^H U = V M for the kept part, with the values as a matrix M. The rest is plain. */
typedef struct {
    einloom_tensor *u, *m, *v;
    einloom_tensor *all_values, *dropped_u, *dropped_v;
} el_svd_factors;

/* All NULL after a failure. */
el_svd_factors el_svd(el_scope *s, einloom_tensor *a, el_svd_request request);

/* All of them, as vectors. */
einloom_tensor *el_singular_values(el_scope *s, einloom_tensor *a);

/* How many of a batch of plain, C-ordered values the limits keep. */
int64_t el_kept_rank(const einloom_tensor *values, const einloom_svd_options *limits);

/* The plain share of the squares that all values but the first `rank` have. */
einloom_tensor *el_discarded_weight(el_scope *s, const einloom_tensor *values, int64_t rank);

typedef struct {
    einloom_tensor *left, *right;
} el_sides;

/* How U and V leave the spaces that they span: solves X M - R Y = C and Y M - R^H X = D, where
 * R = A - U M V^H is the dropped part. Either side of `given` may be NULL. */
el_sides el_svd_escape(el_scope *s, einloom_tensor *a, const el_svd_factors *f,
                       const el_spectrum *spectrum, el_sides given);

einloom_tensor *el_dropped_part(el_scope *s, einloom_tensor *a, const el_svd_factors *f);

#endif

/* Random formulas of each kind, ready for formula_prepare. */
#ifndef TESTS_GENERATE_H
#define TESTS_GENERATE_H

#include "formula.h"

/* The shapes that call for different solvers. */
typedef enum {
    SHAPE_MATRIX,      /* one loop each of M, N and K, across every tile edge */
    SHAPE_MULTI_LOOP,  /* several loops of each role, in any order */
    SHAPE_WHOLE_LINES, /* likewise, with extents that are multiples of 16 */
    SHAPE_QUBITS,      /* high rank, every extent 2 */
    SHAPE_THIN,        /* one large operand and one small, or none of M, N or K */
    SHAPE_BATCHED,     /* many tiny products */
    SHAPE_LONG_SUM,    /* tiny M and N, long K */
    SHAPE_IRREGULAR,   /* also loops that one tensor alone has, and diagonals */
    SHAPE_COUNT
} contraction_shape;

formula *random_contraction(contraction_shape shape);
formula *random_reduction(void);
formula *random_permutation_formula(void);
formula *random_elementwise(void);
/* No terms: the result is multiplied by beta. */
formula *random_scaling(void);

/* Gives the result and the terms types that convert as the library allows, often all the same. */
void choose_types(formula *f);
/* Conjugates complex terms at random. */
void choose_conjugates(formula *f);
/* Makes each of alpha and beta 0, 1 or something else. */
void choose_scalars(formula *f);
/* Moves a formula of einsum's into a tropical semiring, with real types and no scalars. If it
 * `may_join`, as a Problem may, beta is sometimes 1. Returns the formula. */
formula *in_random_semiring(formula *f, bool may_join);

#endif

/* The LU factorisation in formulas. */
#ifndef EL_OPS_LINALG_LU_H
#define EL_OPS_LINALG_LU_H

#include "ops/linalg/matrix.h"

typedef struct {
    einloom_tensor *p, *l, *u;
} el_lu_factors;

el_lu_factors el_lu(el_scope *s, einloom_tensor *a);

#endif

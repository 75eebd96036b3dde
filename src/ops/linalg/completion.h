/* Completing orthonormal columns to a basis. */
#ifndef EL_OPS_LINALG_COMPLETION_H
#define EL_OPS_LINALG_COMPLETION_H

#include "ops/linalg/matrix.h"

/* A square unitary matrix that starts with q's columns. The others turn only as far as they must
 * to stay orthogonal to those. */
einloom_tensor *el_complete(el_scope *s, einloom_tensor *q);

#endif

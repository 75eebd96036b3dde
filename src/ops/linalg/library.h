/* The OpenBLAS that is loaded on first use: its LAPACK routines, and its threads. */
#ifndef EL_OPS_LINALG_LIBRARY_H
#define EL_OPS_LINALG_LIBRARY_H

#include <einloom/tensor.h>

enum {
    EL_GESDD,
    EL_GESVD,
    EL_GEQRF,
    EL_ORGQR,
    EL_GETRF,
    EL_GETRS,
    EL_TRTRS,
    EL_POTRF,
    EL_SYEVD,
    EL_GEEV,
    EL_ROUTINE_COUNT
};

typedef void el_routine(void);

/* Filled by the first el_lapack_enter that succeeds. */
extern el_routine *el_routines[EL_ROUTINE_COUNT][EINLOOM_C128 + 1];

/* Brackets calls of the routines. OpenBLAS has one thread count for the process, so the first of
 * several callers sets it, and the last puts it back. */
einloom_status el_lapack_enter(int threads);
void el_lapack_leave(void);

#endif

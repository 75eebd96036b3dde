/* D = alpha * op(A) op(B) ... + beta * C, in NumPy's einsum notation. */
#ifndef EINLOOM_EINSUM_H
#define EINLOOM_EINSUM_H

#include <einloom/runtime.h>
#include <einloom/tensor.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* GETT, TGETT and TTGT govern two-operand steps; forcing one on a call with none is an error. */
typedef enum einloom_algo {
    EINLOOM_ALGO_DEFAULT_PATIENT = -6, /* time the model's best candidates */
    EINLOOM_ALGO_GETT = -4,            /* contract in place, with no full-size temporary */
    EINLOOM_ALGO_TGETT = -3,           /* transpose one operand, then GETT */
    EINLOOM_ALGO_TTGT = -2,            /* transpose, transpose, GEMM, transpose */
    EINLOOM_ALGO_DEFAULT = -1          /* let the performance model choose */
} einloom_algo;

/* How the order of pairwise steps is found, unless a path gives it. */
typedef enum einloom_optimize {
    EINLOOM_OPTIMIZE_DEFAULT = 0,
    EINLOOM_OPTIMIZE_LEFT_TO_RIGHT = 1,
    EINLOOM_OPTIMIZE_GREEDY = 2,
    EINLOOM_OPTIMIZE_OPTIMAL = 3
} einloom_optimize;

/* The memory order of a result that the library allocates. */
typedef enum einloom_order {
    EINLOOM_ORDER_C = 0,
    EINLOOM_ORDER_FORTRAN = 1,
    /* Fortran order if all operands have it, else C order. A pure transposition or diagonal of one
     * operand is a view of that operand. */
    EINLOOM_ORDER_KEEP = 2
} einloom_order;

/* Integer labels, or operand positions. */
typedef struct einloom_list {
    int64_t count;
    const int64_t *values;
} einloom_list;

/* Stands for "..." among integer labels, which are otherwise 0 or more. */
#define EINLOOM_ELLIPSIS (-1)

/* What to compute and how. All zero means the defaults. */
typedef struct einloom_options {
    einloom_runtime *runtime;
    /* With NULL subscripts: one list of labels per operand, and the result's (NULL: implicit). */
    const einloom_list *operand_labels;
    const einloom_list *result_labels;
    einloom_list conjugate; /* positions of the operands to conjugate */
    /* The result's type. By default that of a given result, which must then hold the operands'
     * promoted type; else the promoted type. Operands are converted to it as they are read, but
     * never from complex to real or from floating point to integer. */
    einloom_dtype dtype;
    einloom_order order;
    int algo; /* an einloom_algo, or 0 for the default */
    einloom_optimize optimize;
    /* A given order. Each step removes the operands at its positions and appends their product. */
    const einloom_list *path;
    int64_t path_length;
    int64_t memory_limit;   /* on the workspace, in bytes; 0: none */
    double patient_seconds; /* patient timing's budget per step; 0: the default */
} einloom_options;

/* What may change from one run to the next. All zero means the defaults. */
typedef struct einloom_run_options {
    const void *alpha;      /* a scalar of the result's type; NULL: 1 */
    const void *beta;       /* likewise; NULL: 0. With beta 0, C is never read */
    einloom_tensor *addend; /* C, with the result's shape and type; NULL: the result itself */
    void *workspace;        /* of any alignment; NULL: borrow from the runtime's pool */
    int64_t workspace_bytes;
} einloom_run_options;

EINLOOM_API einloom_status einloom_einsum_sized(const char *subscripts, int operand_count,
                                                einloom_tensor *const *operands,
                                                einloom_tensor **result,
                                                const einloom_options *options, size_t options_size,
                                                const einloom_run_options *run, size_t run_size);

/* `subscripts` is UTF-8. If `*result` is NULL it receives a new tensor, which the caller releases;
 * otherwise that tensor is written, and may overlap the operands. `options` and `run` may be
 * NULL. */
static inline einloom_status einloom_einsum(const char *subscripts, int operand_count,
                                            einloom_tensor *const *operands,
                                            einloom_tensor **result, const einloom_options *options,
                                            const einloom_run_options *run) {
    return einloom_einsum_sized(subscripts, operand_count, operands, result, options,
                                sizeof *options, run, sizeof *run);
}

#ifdef __cplusplus
}
#endif

#endif

/* Plans: an expression worked out once and run many times. A plan is immutable and owns no
 * scratch, so any number of threads may run it at once. It is bound to its runtime and to the
 * shapes, strides and types that it was made for. */
#ifndef EINLOOM_PLAN_H
#define EINLOOM_PLAN_H

#include <einloom/einsum.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct einloom_plan einloom_plan;

EINLOOM_API einloom_status einloom_plan_create_sized(const char *subscripts, int operand_count,
                                                     einloom_tensor *const *operands,
                                                     const einloom_tensor *result,
                                                     const einloom_options *options,
                                                     size_t options_size, einloom_plan **plan);

/* Takes only the layouts of the tensors, so they may be views of NULL. With no `result`, the plan
 * writes a C-ordered one. */
static inline einloom_status einloom_plan_create(const char *subscripts, int operand_count,
                                                 einloom_tensor *const *operands,
                                                 const einloom_tensor *result,
                                                 const einloom_options *options,
                                                 einloom_plan **plan) {
    return einloom_plan_create_sized(subscripts, operand_count, operands, result, options,
                                     sizeof *options, plan);
}

EINLOOM_API einloom_status einloom_plan_run_sized(const einloom_plan *plan, int operand_count,
                                                  einloom_tensor *const *operands,
                                                  einloom_tensor **result,
                                                  const einloom_run_options *run, size_t run_size);

/* `result` is as in einloom_einsum. Given a result, and a workspace or a warm pool, a run
 * allocates nothing unless the result overlaps an operand. */
static inline einloom_status einloom_plan_run(const einloom_plan *plan, int operand_count,
                                              einloom_tensor *const *operands,
                                              einloom_tensor **result,
                                              const einloom_run_options *run) {
    return einloom_plan_run_sized(plan, operand_count, operands, result, run, sizeof *run);
}

/* Both are thread-safe and accept NULL. Retaining returns its argument. */
EINLOOM_API einloom_plan *einloom_plan_retain(einloom_plan *plan);
EINLOOM_API void einloom_plan_release(einloom_plan *plan);

EINLOOM_API int64_t einloom_plan_workspace_bytes(const einloom_plan *plan);
/* Real floating-point operations in one run: 2 per real multiply-add, 8 per complex one. */
EINLOOM_API double einloom_plan_flops(const einloom_plan *plan);
/* The order of contraction, in the form that einloom_options takes. It lives as long as the plan.
 */
EINLOOM_API const einloom_list *einloom_plan_path(const einloom_plan *plan, int64_t *length);

/* Describes each step: expression, algorithm, kernel, flops, bytes, workspace and predicted time.
 * Like snprintf, it writes at most `capacity` bytes and returns the length of the whole text. */
EINLOOM_API int64_t einloom_plan_explain(const einloom_plan *plan, char *text, int64_t capacity);

#ifdef __cplusplus
}
#endif

#endif

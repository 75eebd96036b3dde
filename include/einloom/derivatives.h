/* Derivatives of a function of tensors. Each call makes its own tapes, within those of any such
 * call that this thread is in, so they nest. All results are new references. */
#ifndef EINLOOM_DERIVATIVES_H
#define EINLOOM_DERIVATIVES_H

#include <einloom/tape.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `call` fills `outputs`, which starts as NULLs, with references that it hands over, also if it
 * fails. It and these functions use the default runtime. */
typedef struct einloom_function {
    einloom_status (*call)(void *context, einloom_tensor *const *inputs, einloom_tensor **outputs);
    void *context;
    int input_count, output_count;
} einloom_function;

EINLOOM_API einloom_status einloom_jvp(const einloom_function *function,
                                       einloom_tensor *const *primals,
                                       einloom_tensor *const *tangents, einloom_tensor **values,
                                       einloom_tensor **output_tangents);

/* `values` may be NULL. For several cotangents in turn, use a tape. */
EINLOOM_API einloom_status einloom_vjp(const einloom_function *function,
                                       einloom_tensor *const *primals,
                                       einloom_tensor *const *cotangents, einloom_tensor **values,
                                       einloom_tensor **gradients);

/* Of a function with one output, a real scalar. `value` may be NULL. */
EINLOOM_API einloom_status einloom_grad(const einloom_function *function,
                                        einloom_tensor *const *primals, einloom_tensor **value,
                                        einloom_tensor **gradients);

/* The change of that gradient along the tangents, by forward over reverse. `gradients` may be NULL.
 */
EINLOOM_API einloom_status einloom_hvp(const einloom_function *function,
                                       einloom_tensor *const *primals,
                                       einloom_tensor *const *tangents, einloom_tensor **gradients,
                                       einloom_tensor **products);

#ifdef __cplusplus
}
#endif

#endif

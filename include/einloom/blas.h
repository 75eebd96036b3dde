/* A shared handle of cuBLAS or rocBLAS. A GPU runtime makes its own, or takes one in its options.
 */
#ifndef EINLOOM_BLAS_H
#define EINLOOM_BLAS_H

#include <einloom/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where alpha and beta are, in every call on a runtime that has the context. */
typedef enum einloom_pointer_mode {
    EINLOOM_POINTER_MODE_HOST = 0,
    EINLOOM_POINTER_MODE_DEVICE = 1
} einloom_pointer_mode;

/* `kind` is EINLOOM_RUNTIME_CUDA or EINLOOM_RUNTIME_ROCM. */
EINLOOM_API einloom_status einloom_blas_create(einloom_runtime_kind kind, int device,
                                               einloom_pointer_mode mode, einloom_blas **blas);

/* Uses the caller's cublasHandle_t or rocblas_handle, which must outlive the context. Each product
 * sets `mode` and the runtime's stream, and puts the handle's own settings back. */
EINLOOM_API einloom_status einloom_blas_borrow(einloom_runtime_kind kind, int device, void *handle,
                                               einloom_pointer_mode mode, einloom_blas **blas);

/* A clone is the same context, whose handle lives until the last release. Both are thread-safe and
 * accept NULL. */
EINLOOM_API einloom_blas *einloom_blas_clone(einloom_blas *blas);
EINLOOM_API void einloom_blas_release(einloom_blas *blas);

/* Asks the vendor's library. */
EINLOOM_API einloom_status einloom_blas_pointer_mode(einloom_blas *blas,
                                                     einloom_pointer_mode *mode);

/* The cublasHandle_t or rocblas_handle. */
EINLOOM_API void *einloom_blas_handle(const einloom_blas *blas);

/* A runtime's context, with no new reference; NULL if it has none. */
EINLOOM_API einloom_blas *einloom_runtime_blas(const einloom_runtime *runtime);

/* Where the runtime reads alpha and beta: the mode that its context was made with, else the host.
 */
EINLOOM_API einloom_pointer_mode einloom_runtime_pointer_mode(const einloom_runtime *runtime);

#ifdef __cplusplus
}
#endif

#endif

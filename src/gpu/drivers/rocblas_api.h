/* The names and constants of rocBLAS. */
#ifndef EL_GPU_DRIVERS_ROCBLAS_API_H
#define EL_GPU_DRIVERS_ROCBLAS_API_H

#include "gpu/drivers/vendor_api.h"

#define EL_ROCBLAS_FUNCTIONS(X)                   \
    X(status_name, rocblas_status_to_string)      \
    X(create, rocblas_create_handle)              \
    X(destroy, rocblas_destroy_handle)            \
    X(get_stream, rocblas_get_stream)             \
    X(set_stream, rocblas_set_stream)             \
    X(get_pointer_mode, rocblas_get_pointer_mode) \
    X(set_pointer_mode, rocblas_set_pointer_mode) \
    X(get_math_mode, rocblas_get_math_mode)       \
    X(set_math_mode, rocblas_set_math_mode)       \
    X(get_atomics_mode, rocblas_get_atomics_mode) \
    X(set_atomics_mode, rocblas_set_atomics_mode) \
    X(gemm.rocblas, rocblas_gemm_strided_batched_ex)

#define EL_ROCBLAS_CONSTANTS(X)                                       \
    X(EL_ROCBLAS_OUT_OF_MEMORY, 5, rocblas_status_memory_error)       \
    X(EL_ROCBLAS_SLOWER, 7, rocblas_status_perf_degraded)             \
    X(EL_ROCBLAS_HOST_MODE, 0, rocblas_pointer_mode_host)             \
    X(EL_ROCBLAS_DEVICE_MODE, 1, rocblas_pointer_mode_device)         \
    X(EL_ROCBLAS_NO_ATOMICS, 0, rocblas_atomics_not_allowed)          \
    X(EL_ROCBLAS_DEFAULT_MATH, 0, rocblas_default_math)               \
    X(EL_ROCBLAS_TF32_MATH, 1, rocblas_xf32_xdl_math_op)              \
    X(EL_ROCBLAS_AS_IT_IS, 111, rocblas_operation_none)               \
    X(EL_ROCBLAS_TRANSPOSED, 112, rocblas_operation_transpose)        \
    X(EL_ROCBLAS_ADJOINT, 113, rocblas_operation_conjugate_transpose) \
    X(EL_ROCBLAS_F16, 150, rocblas_datatype_f16_r)                    \
    X(EL_ROCBLAS_F32, 151, rocblas_datatype_f32_r)                    \
    X(EL_ROCBLAS_F64, 152, rocblas_datatype_f64_r)                    \
    X(EL_ROCBLAS_C64, 154, rocblas_datatype_f32_c)                    \
    X(EL_ROCBLAS_C128, 155, rocblas_datatype_f64_c)                   \
    X(EL_ROCBLAS_BF16, 168, rocblas_datatype_bf16_r)                  \
    X(EL_ROCBLAS_DEFAULT_ALGORITHM, 0, rocblas_gemm_algo_standard)    \
    X(EL_ROCBLAS_NO_FLAGS, 0, rocblas_gemm_flags_none)

enum {
    EL_ROCBLAS_CONSTANTS(EL_CONSTANT)
};

#endif

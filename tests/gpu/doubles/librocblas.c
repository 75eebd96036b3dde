/* The double of rocBLAS. */
#include "blas.h"

#include <stdio.h>

#define VENDOR HIP

static const status statuses[OUTCOME_COUNT] = {
    [SUCCESS] = {0, "rocblas_status_success"},
    [BAD_HANDLE] = {1, "rocblas_status_invalid_handle"},
    [NOT_SUPPORTED] = {2, "rocblas_status_not_implemented"},
    [NO_MEMORY] = {5, "rocblas_status_memory_error"},
    [INJECTED] = {6, "rocblas_status_internal_error"},
    [BAD_VALUE] = {11, "rocblas_status_invalid_value"},
};

enum {
    TF32_MATH = 1,
    ATOMICS_ALLOWED = 1 /* the default in ROCm 6 */
};

static element_type type_of(int code) {
    switch (code) {
    case 150:
        return F16;
    case 151:
        return F32;
    case 152:
        return F64;
    case 154:
        return C64;
    case 155:
        return C128;
    case 168:
        return BF16;
    default:
        return NO_TYPE;
    }
}

static operation operation_of(int code) {
    return code >= 111 && code <= 113 ? (operation)(code - 111) : NO_OPERATION;
}

static void apply_math_mode(gemm *g, int mode) {
    g->rounds_to_tf32 = mode == TF32_MATH && g->a.type == F32;
}

int rocblas_get_version_string(char *text, size_t capacity) {
    snprintf(text, capacity, "5.99.0");
    return 0;
}

const char *rocblas_status_to_string(int code) {
    return status_name(statuses, code);
}

int rocblas_create_handle(void **handle) {
    return CALL(NEEDS_DEVICE | CREATES, core_create_blas(handle, ATOMICS_ALLOWED));
}

int rocblas_destroy_handle(void *handle) {
    return CALL(RELEASES, core_destroy_blas(handle));
}

int rocblas_get_stream(void *handle, void **stream) {
    return CALL(0, core_get_stream(handle, stream));
}

int rocblas_set_stream(void *handle, void *stream) {
    return CALL(stream_setter_traits(handle, stream), core_set_stream(handle, stream));
}

int rocblas_get_pointer_mode(void *handle, int *mode) {
    return CALL(0, core_get_mode(handle, POINTER_MODE, mode));
}

int rocblas_set_pointer_mode(void *handle, int mode) {
    return CALL(mode_setter_traits(handle, POINTER_MODE, mode),
                core_set_mode(handle, POINTER_MODE, mode, mode == 0 || mode == 1));
}

int rocblas_get_math_mode(void *handle, int *mode) {
    return CALL(0, core_get_mode(handle, MATH_MODE, mode));
}

int rocblas_set_math_mode(void *handle, int mode) {
    return CALL(mode_setter_traits(handle, MATH_MODE, mode),
                core_set_mode(handle, MATH_MODE, mode, mode == 0 || mode == TF32_MATH));
}

int rocblas_get_atomics_mode(void *handle, int *mode) {
    return CALL(0, core_get_mode(handle, ATOMICS_MODE, mode));
}

int rocblas_set_atomics_mode(void *handle, int mode) {
    return CALL(mode_setter_traits(handle, ATOMICS_MODE, mode),
                core_set_mode(handle, ATOMICS_MODE, mode, mode == 0 || mode == 1));
}

int rocblas_gemm_strided_batched_ex(void *handle, int op_a, int op_b, int m, int n, int k,
                                    const void *alpha, const void *a, int type_a, int lda,
                                    int64_t stride_a, const void *b, int type_b, int ldb,
                                    int64_t stride_b, const void *beta, const void *c, int type_c,
                                    int ldc, int64_t stride_c, void *d, int type_d, int ldd,
                                    int64_t stride_d, int batch_count, int compute_type,
                                    int algorithm, int32_t solution, uint32_t flags) {
    gemm g = {m,
              n,
              k,
              batch_count,
              {a, type_of(type_a), operation_of(op_a), lda, stride_a},
              {b, type_of(type_b), operation_of(op_b), ldb, stride_b},
              {c, type_of(type_c), PLAIN, ldc, stride_c},
              {d, type_of(type_d), PLAIN, ldd, stride_d},
              alpha,
              beta,
              type_of(compute_type)};
    if (n > UINT16_MAX || batch_count > UINT16_MAX)
        return CALL(NEEDS_DEVICE, violation(BAD_VALUE, "the grid is too long for some GPUs"));
    return CALL(NEEDS_DEVICE, algorithm == 0 && solution == 0 && flags == 0
                                  ? core_gemm(handle, g, apply_math_mode)
                                  : violation(NOT_SUPPORTED, "the algorithm is not the default"));
}

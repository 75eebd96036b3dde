/* y = max(x w + bias, 0) in one cuBLASLt product, for x[..., k], w[k, n] and bias[n].
 *
 * cuBLASLt is column-major and adds the bias along D's rows, so it is given the transposes:
 * D[n, m] = W[n, k] X[k, m], which are the C-ordered tensors as they lie. */
#include <einloom/operator.h>

#include <cublasLt.h>

enum {
    /* What cuBLASLt demands of a workspace, and assumes of a matrix unless told otherwise. */
    ALIGNMENT = 256,
    /* NVIDIA's advice for Hopper, which is more than older GPUs need. */
    WORKSPACE_BYTES = 32 << 20
};

enum {
    X,
    W,
    BIAS
};

static const char *infer(const double *attributes, const einloom_op_tensor *inputs,
                         einloom_op_tensor *outputs, int64_t *workspace_bytes) {
    (void)attributes;
    const einloom_op_tensor *x = &inputs[X], *w = &inputs[W], *bias = &inputs[BIAS];
    if ((x->dtype != EINLOOM_F32 && x->dtype != EINLOOM_F16 && x->dtype != EINLOOM_BF16) ||
        w->dtype != x->dtype || bias->dtype != x->dtype)
        return "x, w and bias must all be float32, all float16 or all bfloat16";
    if (x->rank < 1 || w->rank != 2 || bias->rank != 1 || x->shape[x->rank - 1] != w->shape[0] ||
        bias->shape[0] != w->shape[1] || w->shape[0] == 0)
        return "the shapes must be x[..., k], w[k, n] and bias[n], with k above 0";
    outputs[0] = *x;
    outputs[0].shape[x->rank - 1] = w->shape[1];
    *workspace_bytes = WORKSPACE_BYTES + ALIGNMENT;
    return NULL;
}

typedef struct {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t w, x, y;
    cublasLtMatmulPreference_t preference;
} descriptors;

#define TRY(call)                            \
    do {                                     \
        cublasStatus_t status = (call);      \
        if (status != CUBLAS_STATUS_SUCCESS) \
            return status;                   \
    } while (0)

static cublasStatus_t describe_product(descriptors *d, const einloom_op_call *call, int64_t m) {
    einloom_dtype dtype = call->inputs[X].dtype;
    cudaDataType type = dtype == EINLOOM_F32   ? CUDA_R_32F
                        : dtype == EINLOOM_F16 ? CUDA_R_16F
                                               : CUDA_R_16BF;
    int64_t k = call->inputs[W].shape[0], n = call->inputs[W].shape[1];
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
    const void *bias = call->inputs[BIAS].data;
    TRY(cublasLtMatmulDescCreate(&d->operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    TRY(cublasLtMatmulDescSetAttribute(d->operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue,
                                       sizeof epilogue));
    TRY(cublasLtMatmulDescSetAttribute(d->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias,
                                       sizeof bias));
    TRY(cublasLtMatrixLayoutCreate(&d->w, type, n, k, n));
    TRY(cublasLtMatrixLayoutCreate(&d->x, type, k, m, k));
    return cublasLtMatrixLayoutCreate(&d->y, type, n, m, n);
}

static cublasStatus_t state_alignment(const descriptors *d,
                                      cublasLtMatmulPreferenceAttributes_t which,
                                      const void *data) {
    uintptr_t address = (uintptr_t)data | ALIGNMENT;
    const uint32_t bytes = (uint32_t)(address & -address);
    return cublasLtMatmulPreferenceSetAttribute(d->preference, which, &bytes, sizeof bytes);
}

static cublasStatus_t state_preference(descriptors *d, const einloom_op_call *call) {
    const uint64_t bytes = WORKSPACE_BYTES;
    TRY(cublasLtMatmulPreferenceCreate(&d->preference));
    TRY(cublasLtMatmulPreferenceSetAttribute(
        d->preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes));
    TRY(state_alignment(d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, call->inputs[W].data));
    TRY(state_alignment(d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, call->inputs[X].data));
    TRY(state_alignment(d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, call->outputs[0].data));
    return state_alignment(d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, call->outputs[0].data);
}

static cublasStatus_t multiply(descriptors *d, const einloom_op_call *call, int64_t m) {
    /* A cuBLAS handle holds a cuBLASLt one. The descriptor has its own pointer mode, which is the
     * host's whatever the handle's is. */
    cublasLtHandle_t handle = call->context.blas;
    const float one = 1, zero = 0;
    TRY(describe_product(d, call, m));
    TRY(state_preference(d, call));
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    TRY(cublasLtMatmulAlgoGetHeuristic(handle, d->operation, d->w, d->x, d->y, d->y, d->preference,
                                       1, &best, &found));
    if (found == 0)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    char *workspace = call->context.workspace;
    workspace += -(uintptr_t)workspace % ALIGNMENT;
    void *y = call->outputs[0].data;
    return cublasLtMatmul(handle, d->operation, &one, call->inputs[W].data, d->w,
                          call->inputs[X].data, d->x, &zero, y, d->y, y, d->y, &best.algo,
                          workspace, WORKSPACE_BYTES, call->context.stream);
}

static const char *run(const einloom_op_call *call) {
    const einloom_op_tensor *y = &call->outputs[0];
    int64_t m = 1;
    for (int axis = 0; axis < y->rank - 1; axis++)
        m *= y->shape[axis];
    if (m == 0 || y->shape[y->rank - 1] == 0)
        return NULL;
    if (!call->context.blas)
        return "the runtime has no cuBLAS context";
    descriptors d = {0};
    cublasStatus_t status = multiply(&d, call, m);
    if (d.preference)
        cublasLtMatmulPreferenceDestroy(d.preference);
    cublasLtMatrixLayout_t layouts[] = {d.w, d.x, d.y};
    for (int i = 0; i < 3 && layouts[i]; i++)
        cublasLtMatrixLayoutDestroy(layouts[i]);
    if (d.operation)
        cublasLtMatmulDescDestroy(d.operation);
    return status == CUBLAS_STATUS_SUCCESS ? NULL : cublasLtGetStatusName(status);
}

EINLOOM_OPERATOR(linear_relu) {
    static const einloom_op_operation operation = {3, 1, .infer = infer, .run = run};
    static const einloom_op_definition definition = {EINLOOM_OPERATOR_ABI, "linear_relu",
                                                     EINLOOM_RUNTIME_CUDA, &operation};
    return &definition;
}

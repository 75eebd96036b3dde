/* An operator that copies a number, and leaves the file MARK behind if its code ever runs. */
#include <einloom/operator.h>

#include <stdio.h>

#ifndef FACTOR
#define FACTOR 1
#endif
#ifdef HEADER_ABI /* as if built against another release */
#undef EINLOOM_OPERATOR_ABI
#define EINLOOM_OPERATOR_ABI HEADER_ABI
#endif
#ifndef ABI
#define ABI EINLOOM_OPERATOR_ABI
#endif

__attribute__((constructor)) static void leave_mark(void) {
    FILE *file = fopen(MARK, "w");
    if (file)
        fclose(file);
}

static const char *infer(const double *attributes, const einloom_op_tensor *inputs,
                         einloom_op_tensor *outputs, int64_t *workspace_bytes) {
    outputs[0].dtype = EINLOOM_F64;
    return inputs[0].dtype == EINLOOM_F64 && inputs[0].rank == 0 ? NULL : "it takes one float64";
}

static const char *run(const einloom_op_call *call) {
    double x = *(const double *)call->inputs[0].data;
    *(double *)call->outputs[0].data = FACTOR * x;
    return x < 0 ? "the number is negative" : NULL;
}

EINLOOM_OPERATOR(probe) {
    static const einloom_op_operation operation = {1, 1, .infer = infer, .run = run};
    static const einloom_op_definition definition = {ABI, "probe", EINLOOM_RUNTIME_CPU, &operation};
    return &definition;
}

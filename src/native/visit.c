/* Calls an operator's code with the runtime's device, stream and BLAS handle. */
#include "base/error.h"
#include "native/operator.h"
#include "runtime/runtime.h"

#include <einloom/device.h>

static einloom_status enter(void *context) {
    const el_visit *visit = context;
    const char *message = visit->enter(&visit->context, visit->arguments);
    if (!message)
        return EINLOOM_OK;
    return EL_FAIL(EINLOOM_ERROR_OPERATOR, "%s failed: %s", visit->op->definition->name, message);
}

einloom_status el_operator_visit(el_visit *visit) {
    einloom_runtime *runtime = visit->runtime;
    if (!el_runtime_queue(runtime))
        return enter(visit);
    visit->context.device = einloom_runtime_device(runtime);
    visit->context.stream = einloom_runtime_stream(runtime);
    visit->context.blas = einloom_blas_handle(einloom_runtime_blas(runtime));
    visit->context.pointer_mode = einloom_runtime_pointer_mode(runtime);
    return el_runtime_lend(runtime, visit->allows_tf32, enter, visit);
}

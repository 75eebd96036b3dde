/* A runtime context: a back end, and the device that it runs on. Only its layout context
 * changes once it is made. */
#ifndef EL_RUNTIME_RUNTIME_H
#define EL_RUNTIME_RUNTIME_H

#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "tensor/tensor.h"

#include <einloom/layout.h>

struct einloom_runtime {
    el_references references;
    el_device device;
    const el_backend *backend;
    /* A hash of all that bids depend on. Runtimes that agree in it can share plans. */
    uint64_t fingerprint;
    einloom_layout_context *layouts;
    el_cpu_backend cpu;
    el_gpu *gpu;
};

/* Takes its settings from `config` alone, and none from the environment. */
einloom_status el_runtime_create_cpu(const el_cpu_config *config, einloom_runtime **runtime);

einloom_status el_runtime_create_gpu(const el_gpu_config *config, einloom_runtime **runtime);

/* Accepts NULL. */
static inline el_queue *el_runtime_queue(const einloom_runtime *runtime) {
    return runtime ? runtime->backend->queue : NULL;
}

/* The default runtime, with no new reference. It lives until this thread next asks for it or
 * releases a guard. */
einloom_status el_runtime_borrow_default(einloom_runtime **runtime);

#endif

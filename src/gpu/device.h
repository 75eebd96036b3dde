/* A GPU that has been opened. It and its kernels last as long as the process, since both are slow
 * to make, and every runtime on it shares them. */
#ifndef EL_GPU_DEVICE_H
#define EL_GPU_DEVICE_H

#include "gpu/driver.h"

typedef struct el_gpu_device {
    einloom_runtime_kind kind;
    int index;
    const el_driver *driver;
    void *context;
    el_gpu_properties properties;
    bool is_inherited; /* this is the child of a fork, where no vendor's library works */
    struct el_gpu_device *next;
} el_gpu_device;

einloom_status el_gpu_device_open(einloom_runtime_kind kind, int index,
                                  const el_gpu_device **device);

/* Fails for an inherited device, on which a call would hang. */
einloom_status el_gpu_device_check(const el_gpu_device *device);

#endif

/* Compiled kernels: in memory for the life of the process, and on disk between processes. */
#ifndef EL_GPU_KERNEL_CACHE_H
#define EL_GPU_KERNEL_CACHE_H

#include "gpu/device.h"
#include "gpu/source.h"

einloom_status el_kernel_get(const el_gpu_device *device, const el_kernel_key *key, void **kernel);

#endif

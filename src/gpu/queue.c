/* A queue's operations and memory, in terms of a driver. */
#include "base/error.h"
#include "gpu/gpu.h"

#include <inttypes.h>

static const el_gpu_device *device_of(el_queue *queue) {
    return el_gpu_of_queue(queue)->device;
}

static einloom_status finish(el_queue *queue, bool whole_device) {
    const el_gpu_device *device = device_of(queue);
    EL_TRY(el_gpu_device_check(device));
    if (whole_device && device->driver->finish_device)
        return device->driver->finish_device(device->context);
    return device->driver->finish_stream(device->context, queue->stream);
}

static einloom_status copy(el_queue *queue, void *to, const void *from, int64_t bytes,
                           el_copy_direction direction) {
    const el_gpu_device *device = device_of(queue);
    if (bytes == 0)
        return EINLOOM_OK;
    EL_TRY(el_gpu_device_check(device));
    EL_TRY(device->driver->copy(device->context, queue->stream, to, from, bytes, direction));
    einloom_status status = finish(queue, false);
    /* The caller may now free the host's memory, so the copy must not be left in flight. */
    if (status != EINLOOM_OK)
        finish(queue, true);
    return status;
}

static einloom_status upload(el_queue *queue, void *to, const void *from, int64_t bytes) {
    return copy(queue, to, from, bytes, EL_COPY_TO_DEVICE);
}

static einloom_status download(el_queue *queue, void *to, const void *from, int64_t bytes) {
    return copy(queue, to, from, bytes, EL_COPY_TO_HOST);
}

static einloom_status order(el_queue *queue, void *earlier, void *later) {
    const el_gpu_device *device = device_of(queue);
    if (earlier == later)
        return EINLOOM_OK;
    /* CUDA's default streams are 0, 1 and 2. */
    if (device->kind == EINLOOM_RUNTIME_OPENCL &&
        ((uintptr_t)earlier <= 2 || (uintptr_t)later <= 2))
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "OpenCL has no default stream");
    EL_TRY(el_gpu_device_check(device));
    void *event;
    EL_TRY(device->driver->record_event(device->context, earlier, false, &event));
    einloom_status status = device->driver->wait_for_event(device->context, later, event);
    device->driver->destroy_event(device->context, event);
    return status;
}

static einloom_status time_work(el_queue *queue, einloom_status (*enqueue)(void *context),
                                void *context, double *seconds) {
    const el_gpu_device *device = device_of(queue);
    const el_driver *driver = device->driver;
    EL_TRY(el_gpu_device_check(device));
    void *start, *end;
    EL_TRY(driver->record_event(device->context, queue->stream, true, &start));
    einloom_status status = enqueue(context);
    if (status == EINLOOM_OK)
        status = driver->record_event(device->context, queue->stream, true, &end);
    if (status == EINLOOM_OK) {
        status = driver->seconds_between(device->context, start, end, seconds);
        driver->destroy_event(device->context, end);
    }
    driver->destroy_event(device->context, start);
    return status;
}

static el_queue *queue_of(el_pool *pool) {
    return (el_queue *)((char *)pool - offsetof(el_queue, pool));
}

static einloom_status allocate(el_pool *pool, int64_t bytes, void **data) {
    const el_gpu_device *device = device_of(queue_of(pool));
    EL_TRY(el_gpu_device_check(device));
    einloom_status status = device->driver->allocate(device->context, bytes, data);
    if (status != EINLOOM_ERROR_OUT_OF_MEMORY)
        return status;
    return EL_FAIL_MEMORY(bytes, "out of memory on device %d (%s): %" PRId64 " bytes are needed",
                          device->index, device->properties.name, bytes);
}

static void free_when_unused(el_pool *pool, void *data) {
    const el_gpu_device *device = device_of(queue_of(pool));
    if (device->is_inherited)
        return;
    finish(queue_of(pool), false);
    device->driver->free(device->context, data);
}

void el_gpu_open_queue(el_gpu *gpu) {
    static const el_queue_operations operations = {upload, download, finish, order, time_work};
    gpu->queue.operations = &operations;
    gpu->queue.device = (el_device){gpu->device->kind, gpu->device->index};
    /* Other libraries share the device, so most of its memory is left to them. */
    gpu->queue.pool =
        (el_pool){allocate, free_when_unused, .limit = gpu->device->properties.memory_bytes / 8};
    el_pool_open(&gpu->queue.pool);
}

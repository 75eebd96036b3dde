/* Host memory on a device. */
#include "mirror.h"

#include "buffer.h"
#include "cases.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

enum {
    MARGIN = 256
};

bool is_gpu(const einloom_runtime *runtime) {
    return el_runtime_queue(runtime) != NULL;
}

void mirror_add(mirror *self, const void *data, int64_t bytes, bool is_written) {
    if (!data || !is_gpu(self->runtime))
        return;
    mirrored_range added = {(unsigned char *)data, (unsigned char *)data + bytes, is_written};
    for (int i = 0; i < self->range_count; i++) {
        mirrored_range *range = &self->ranges[i];
        if (range->begin > added.end || added.begin > range->end)
            continue;
        added.begin = range->begin < added.begin ? range->begin : added.begin;
        added.end = range->end > added.end ? range->end : added.end;
        added.is_written |= range->is_written;
        *range = self->ranges[--self->range_count];
        i = -1;
    }
    require(self->range_count < MAX_MIRRORED);
    self->ranges[self->range_count++] = added;
}

void mirror_add_tensor(mirror *self, const einloom_tensor *tensor, bool is_written) {
    if (tensor && tensor->data)
        mirror_add(self, (char *)tensor->data + tensor->layout.low,
                   tensor->layout.high - tensor->layout.low, is_written);
}

static bool moves_scalars(const mirror *self) {
    return self->runtime &&
           einloom_runtime_pointer_mode(self->runtime) == EINLOOM_POINTER_MODE_DEVICE;
}

void mirror_add_scalar(mirror *self, const void *scalar, einloom_dtype dtype) {
    if (moves_scalars(self))
        mirror_add(self, scalar, el_dtype_size(dtype), false);
}

const void *mirror_scalar(const mirror *self, const void *scalar) {
    return moves_scalars(self) ? mirror_pointer(self, scalar) : scalar;
}

static int64_t lead_of(const mirrored_range *range) {
    return MARGIN + (int64_t)((uintptr_t)range->begin % MARGIN);
}

static int64_t words_of(const mirrored_range *range) {
    return (lead_of(range) + (range->end - range->begin) + MARGIN) / 8;
}

static unsigned char *image_of(const mirrored_range *range) {
    unsigned char *image = allocate(words_of(range), 8);
    memset(image, NAN_FILLER, (size_t)words_of(range) * 8);
    memcpy(image + lead_of(range), range->begin, (size_t)(range->end - range->begin));
    return image;
}

void mirror_upload(mirror *self) {
    el_queue *queue = el_runtime_queue(self->runtime);
    for (int i = 0; i < self->range_count; i++) {
        mirrored_range *range = &self->ranges[i];
        int64_t words = words_of(range);
        unsigned char *image = image_of(range);
        require_ok(einloom_tensor_create_on(self->runtime, EINLOOM_I64, 1, &words, &range->copy));
        require_ok(queue->operations->upload(queue, range->copy->data, image, 8 * words));
        free(image);
    }
}

void *mirror_pointer(const mirror *self, const void *data) {
    const unsigned char *byte = data;
    for (int i = 0; data && i < self->range_count; i++) {
        const mirrored_range *range = &self->ranges[i];
        if (byte >= range->begin && byte <= range->end)
            return (char *)range->copy->data + lead_of(range) + (byte - range->begin);
    }
    require(!data || !is_gpu(self->runtime));
    return (void *)data;
}

einloom_tensor *mirror_tensor(mirror *self, einloom_tensor *tensor) {
    if (!tensor || !is_gpu(self->runtime))
        return tensor;
    require(self->view_count < MAX_MIRRORED);
    const el_layout *layout = &tensor->layout;
    einloom_tensor **view = &self->views[self->view_count++];
    require_ok(einloom_tensor_view_on(self->runtime, mirror_pointer(self, tensor->data),
                                      layout->dtype, layout->rank, layout->shape, layout->strides,
                                      view));
    return *view;
}

static void take_back(el_queue *queue, const mirrored_range *range) {
    int64_t bytes = 8 * words_of(range);
    unsigned char *actual = allocate(bytes, 1);
    require_ok(queue->operations->download(queue, actual, range->copy->data, bytes));
    if (range->is_written)
        memcpy(range->begin, actual + lead_of(range), (size_t)(range->end - range->begin));
    unsigned char *expected = image_of(range);
    if (memcmp(actual, expected, (size_t)bytes) != 0)
        fail_case("the device wrote to an input, or outside a tensor");
    free(actual);
    free(expected);
    einloom_tensor_release(range->copy);
}

void mirror_end(mirror *self, einloom_tensor **made) {
    if (made && *made && is_gpu(self->runtime)) {
        einloom_tensor *on_host = NULL;
        require_ok(einloom_tensor_transfer(*made, NULL, &on_host));
        einloom_tensor_release(*made);
        *made = on_host;
    }
    while (self->view_count > 0)
        einloom_tensor_release(self->views[--self->view_count]);
    while (self->range_count > 0)
        take_back(el_runtime_queue(self->runtime), &self->ranges[--self->range_count]);
}

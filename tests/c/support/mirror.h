/* Lets tests that keep their data on the host run on a GPU. A mirror copies ranges of host memory
 * to the device, with their alignment and their overlaps, between margins of NaN. With a CPU
 * runtime it does nothing. */
#ifndef TESTS_MIRROR_H
#define TESTS_MIRROR_H

#include <einloom.h>

enum {
    MAX_MIRRORED = 128
};

typedef struct {
    unsigned char *begin, *end;
    bool is_written;
    einloom_tensor *copy;
} mirrored_range;

typedef struct {
    einloom_runtime *runtime;
    mirrored_range ranges[MAX_MIRRORED];
    einloom_tensor *views[MAX_MIRRORED];
    int range_count, view_count;
} mirror;

bool is_gpu(const einloom_runtime *runtime);

/* First add all, then upload, then translate, and at last end. NULL stays NULL throughout. */
void mirror_add(mirror *self, const void *data, int64_t bytes, bool is_written);
void mirror_add_tensor(mirror *self, const einloom_tensor *tensor, bool is_written);
void mirror_upload(mirror *self);
void *mirror_pointer(const mirror *self, const void *data);
einloom_tensor *mirror_tensor(mirror *self, einloom_tensor *tensor);

/* alpha or beta, which moves only in the device pointer mode. */
void mirror_add_scalar(mirror *self, const void *scalar, einloom_dtype dtype);
const void *mirror_scalar(const mirror *self, const void *scalar);

/* Copies back what may be written, and fails if anything else has changed. `made` is NULL or a new
 * result, which is replaced by a copy on the host. */
void mirror_end(mirror *self, einloom_tensor **made);

#endif

/* Strided arrays in guarded memory. Elements are numbered in C order, whatever the strides. */
#ifndef TESTS_ARRAY_H
#define TESTS_ARRAY_H

#include "buffer.h"
#include "number.h"

typedef enum {
    LAYOUT_DENSE,     /* C order */
    LAYOUT_PADDED,    /* C order with gaps, and a last stride of 1 */
    LAYOUT_SCATTERED, /* any order, gaps and signs */
    LAYOUT_ALIASED    /* also zero and overlapping strides, so for inputs only */
} layout;

typedef struct {
    /* Set before array_allocate. */
    einloom_dtype dtype;
    int rank;
    int64_t shape[EINLOOM_MAX_RANK];

    int64_t strides[EINLOOM_MAX_RANK];
    int64_t count;
    int64_t *offsets; /* of each element from `data`, in bytes */
    unsigned char *data;
    buffer memory;
    unsigned char *snapshot;
} array;

/* Chooses strides and alignment at random. Every byte, gaps included, starts as `filler`. */
void array_allocate(array *values, layout style, unsigned char filler);
/* The library's view of an array, and the reverse. Neither owns the memory. */
einloom_tensor *array_to_tensor(const array *values);
array array_from_tensor(const einloom_tensor *tensor);
void array_destroy(array *values);

number array_get(const array *values, int64_t index);
void array_set(const array *values, int64_t index, number value);

/* Remembers the elements, the gaps between them and the slack around them. */
void array_take_snapshot(array *values);
bool array_matches_snapshot(const array *values);
/* Puts the elements back as they were, and fails if anything else has changed. */
void array_restore(const array *values);

/* Equal for equal bits. */
uint64_t array_hash(const array *values);

/* Adds the type, shape, strides and alignment to the case's description. */
void array_note(const array *values);

#endif

/* Where a tensor's elements lie, apart from its address. */
#ifndef EL_TENSOR_LAYOUT_H
#define EL_TENSOR_LAYOUT_H

#include "base/dtype.h"

typedef struct {
    einloom_dtype dtype;
    int rank;
    const int64_t *shape, *strides;
    /* Set by el_layout_measure: the elements lie in bytes `low` to `high` - 1 from the first. */
    int64_t elements, low, high;
} el_layout;

/* Fails unless the extents are 0 or more and all sizes are within EL_MAX_BYTES. */
einloom_status el_layout_measure(el_layout *layout);

/* Lays the shape out with no gaps, keeping the strides in `strides`, and measures it. */
einloom_status el_layout_make_dense(el_layout *layout, bool fortran, int64_t *strides);

bool el_layout_is_dense(const el_layout *layout, bool fortran);
bool el_layout_same_shape(const el_layout *a, const el_layout *b);

/* For equal shapes. Strides that lead to no element don't count. */
bool el_layout_same_strides(const el_layout *a, const el_layout *b);

/* Whether two elements share an address. Also true of strides too tangled to decide quickly. */
bool el_layout_overlaps_itself(const el_layout *layout);

typedef struct {
    char text[256];
} el_tuple_text;

/* A shape or strides as "(2, 3)", for messages. */
el_tuple_text el_tuple_format(int rank, const int64_t *values);

#endif

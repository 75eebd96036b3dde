/* What a kernel is told besides its pointers. Both the host and the kernels compile this. */
#ifndef EL_GPU_KERNELS_PARAMETERS_H
#define EL_GPU_KERNELS_PARAMETERS_H

#include <stdint.h>

enum {
    EL_KERNEL_SLOTS = 4,
    EL_KERNEL_LOOPS = 64,
    /* A contraction has no third input, so that slot counts along a loop that was cut in two. */
    EL_GUARD = 3
};

/* The groups of a matrix product. Other kernels use those that suit them. */
enum {
    EL_ROWS,
    EL_COLUMNS,
    EL_SUMS,
    EL_BATCH,
    EL_GROUPS
};

typedef struct {
    int64_t extent;
    uint32_t multiplier, shift; /* divide by the extent, below 2^31 */
    int64_t stride[EL_KERNEL_SLOTS];
} el_kernel_loop;

/* Loops that one flat index runs through, the first the fastest. */
typedef struct {
    int first, count;
    int64_t size;
    int64_t guard_limit; /* an index is padding if its offset in EL_GUARD reaches this */
} el_group;

typedef struct {
    el_group groups[EL_GROUPS];
    /* The sums are cut into parts of this length, each with an output of its own. */
    int64_t part_length, part_stride;
    int lanes; /* the threads that share one output of a fold */
    /* By slot: neighbouring threads take neighbouring terms of a sum, not neighbouring outputs. */
    int along_sums[EL_KERNEL_SLOTS];
    int dtype[EL_KERNEL_SLOTS], function[EL_KERNEL_SLOTS], combine[EL_KERNEL_SLOTS];
    int input_count;
} el_kernel_shape;

typedef struct {
    double real_part, imaginary_part;
    int64_t integer;
} el_kernel_scalar;

typedef struct {
    el_kernel_shape shape;
    int64_t first_block; /* a large grid takes several launches */
    /* A pointer to alpha or beta, which has `scalar_type`, stands in for the value here. */
    el_kernel_scalar alpha, beta, scale[EL_KERNEL_SLOTS];
    int scalar_type;
    el_kernel_loop loops[EL_KERNEL_LOOPS];
} el_parameters;

#endif

/* Which kernel is meant, and its source. A generic kernel reads types, functions and numbers of
 * loops from its parameters, so a few serve any network. A specialised one has them compiled in.
 * Neither depends on extents or strides, so tensors that change size cause no compilation. */
#ifndef EL_GPU_SOURCE_H
#define EL_GPU_SOURCE_H

#include "expr/semiring.h"

#include <einloom/runtime.h>

typedef enum {
    EL_KERNEL_COPY,
    EL_KERNEL_TRANSPOSE,
    EL_KERNEL_ELEMENTWISE,
    EL_KERNEL_FOLD,
    EL_KERNEL_GETT,
    EL_KERNEL_MMA,
    EL_KERNEL_SCALES,
    EL_KERNEL_FAMILIES
} el_kernel_family;

/* What a block covers of each group; 0 where the kernel has no use for it. */
typedef struct {
    int rows, columns, depth;
} el_tile;

/* It has no padding, so its bytes identify it. The four unsigned fields hold a byte for each slot
 * or group, the first lowest. */
typedef struct {
    el_kernel_family family;
    einloom_dtype compute;
    el_tile tile;
    int inputs;
    int is_wide; /* offsets have 64 bits */
    int is_specialized;
    uint32_t dtypes;                      /* 0: as the parameters say */
    uint32_t functions, combines, counts; /* 0 unless specialised */
    einloom_semiring semiring;
} el_kernel_key;

const char *el_kernel_name(el_kernel_family family);
int el_kernel_threads(el_kernel_family family);

/* The caller frees the text. NULL if memory ran out. */
char *el_kernel_source(const el_kernel_key *key, einloom_runtime_kind kind);

#endif

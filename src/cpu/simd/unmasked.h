/* The wrappers for instruction sets with no masks and no streaming stores. */
#ifndef EL_CPU_SIMD_UNMASKED_H
#define EL_CPU_SIMD_UNMASKED_H

#include "cpu/simd/types.h"

#include <string.h>

typedef int64_t prefix;

INLINE prefix v_prefix(int64_t reals) {
    return reals;
}

INLINE vec v_load_prefix(const void *from, prefix first) {
    vec value = {0};
    UNROLL
    for (int i = 0; i < REALS; i++) {
        if (i >= first)
            break;
        real lane;
        memcpy(&lane, (const char *)from + i * sizeof lane, sizeof lane);
        value[i] = lane;
    }
    return value;
}

INLINE void v_store_prefix(void *to, vec value, prefix first) {
    UNROLL
    for (int i = 0; i < REALS; i++) {
        if (i >= first)
            break;
        real lane = value[i];
        memcpy((char *)to + i * sizeof lane, &lane, sizeof lane);
    }
}

INLINE void v_stream(void *to, vec value) {
    memcpy(to, &value, sizeof value);
}

INLINE void v_stream_fence(void) {
}

#endif

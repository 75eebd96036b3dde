/* The wrappers in plain C. simd/vector.h says what each does. */
#ifndef EL_CPU_SIMD_PORTABLE_H
#define EL_CPU_SIMD_PORTABLE_H

#include "base/half.h"
#include "cpu/simd/unmasked.h"

INLINE vec v_max(vec a, vec b) {
    return v_select((word_vec)(a > b), a, b);
}

INLINE vec v_min(vec a, vec b) {
    return v_select((word_vec)(a < b), a, b);
}

INLINE vec v_permute(vec low, vec high, word_vec index) {
    vec result = {0};
    for (int i = 0; i < REALS; i++)
        result[i] = (index[i] & REALS ? high : low)[index[i] & (REALS - 1)];
    return result;
}

#if EL_REAL_BITS == 32 && !EL_INTEGER
INLINE vec v_load_f16(const void *from) {
    vec value = {0};
    for (int i = 0; i < REALS; i++)
        value[i] = el_f16_to_float(((const uint16_t *)from)[i]);
    return value;
}

INLINE void v_store_f16(void *to, vec value) {
    for (int i = 0; i < REALS; i++)
        ((uint16_t *)to)[i] = el_f16_from_float(value[i]);
}
#endif

#endif

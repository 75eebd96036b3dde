/* The wrappers that need NEON intrinsics. simd/vector.h says what each does. */
#ifndef EL_CPU_SIMD_NEON_H
#define EL_CPU_SIMD_NEON_H

#include "cpu/simd/unmasked.h"

#include <arm_neon.h>

#if EL_REAL_BITS == 32
#define INTRINSIC(name, a, b) (vec) v##name##q_f32((float32x4_t)(a), (float32x4_t)(b))
#else
#define INTRINSIC(name, a, b) (vec) v##name##q_f64((float64x2_t)(a), (float64x2_t)(b))
#endif

INLINE vec v_max(vec a, vec b) {
    return INTRINSIC(max, a, b);
}

INLINE vec v_min(vec a, vec b) {
    return INTRINSIC(min, a, b);
}

#if EL_REAL_BITS == 32
INLINE vec v_permute(vec low, vec high, word_vec index) {
    word_vec bytes = (index & (2 * REALS - 1)) * 0x04040404 + 0x03020100;
    uint8x16x2_t table = {{(uint8x16_t)low, (uint8x16_t)high}};
    return (vec)vqtbl2q_u8(table, (uint8x16_t)bytes);
}

INLINE vec v_load_f16(const void *from) {
    return (vec)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

INLINE void v_store_f16(void *to, vec value) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32((float32x4_t)value)));
}
#endif

#endif

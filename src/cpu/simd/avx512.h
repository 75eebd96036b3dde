/* The wrappers that need AVX-512 intrinsics. simd/vector.h says what each does. */
#ifndef EL_CPU_SIMD_AVX512_H
#define EL_CPU_SIMD_AVX512_H

#include "cpu/simd/types.h"

#include <immintrin.h>

#if EL_REAL_BITS == 32
#define INTRINSIC(name) _mm512_##name##_ps
typedef __mmask16 prefix;
#else
#define INTRINSIC(name) _mm512_##name##_pd
typedef __mmask8 prefix;
#endif

INLINE prefix v_prefix(int64_t reals) {
    return (prefix)((1U << reals) - 1);
}

INLINE vec v_load_prefix(const void *from, prefix first) {
    return INTRINSIC(maskz_loadu)(first, from);
}

INLINE void v_store_prefix(void *to, vec value, prefix first) {
    INTRINSIC(mask_storeu)(to, first, value);
}

INLINE vec v_max(vec a, vec b) {
    return INTRINSIC(max)(a, b);
}

INLINE vec v_min(vec a, vec b) {
    return INTRINSIC(min)(a, b);
}

INLINE void v_stream(void *to, vec value) {
    INTRINSIC(stream)(to, value);
}

INLINE void v_stream_fence(void) {
    _mm_sfence();
}

INLINE vec v_permute(vec low, vec high, word_vec index) {
    return INTRINSIC(permutex2var)(low, (__m512i)index, high);
}

#if EL_REAL_BITS == 32
INLINE vec v_load_f16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE void v_store_f16(void *to, vec value) {
    _mm256_storeu_si256(to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}
#endif

#endif

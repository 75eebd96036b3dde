/* The wrappers that need AVX2 intrinsics. simd/vector.h says what each does. */
#ifndef EL_CPU_SIMD_AVX2_H
#define EL_CPU_SIMD_AVX2_H

#include "cpu/simd/types.h"

#include <immintrin.h>

#if EL_REAL_BITS == 32
#define INTRINSIC(name) _mm256_##name##_ps
#else
#define INTRINSIC(name) _mm256_##name##_pd
#endif

typedef struct {
    __m256i mask;
    int words;
} prefix;

INLINE prefix v_prefix(int64_t reals) {
    int words = (int)reals * (EL_REAL_BITS / 32);
    __m256i order = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return (prefix){_mm256_cmpgt_epi32(_mm256_set1_epi32(words), order), words};
}

INLINE vec v_load_prefix(const void *from, prefix first) {
    return INTRINSIC(maskload)(from, first.mask);
}

/* In pieces, because AMD's processors run masked AVX2 stores from microcode. */
INLINE void v_store_prefix(void *to, vec value, prefix first) {
    float *place = to;
    if (first.words == 8) {
        _mm256_storeu_ps(place, (__m256)value);
        return;
    }
    __m128 rest = _mm256_castps256_ps128((__m256)value);
    if (first.words & 4) {
        _mm_storeu_ps(place, rest);
        rest = _mm256_extractf128_ps((__m256)value, 1);
        place += 4;
    }
    if (first.words & 2)
        _mm_storeu_si64(place, (__m128i)rest);
    if (EL_REAL_BITS == 32 && (first.words & 1))
        _mm_storeu_si32(place + (first.words & 2),
                        (__m128i)(first.words & 2 ? _mm_movehl_ps(rest, rest) : rest));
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

#if EL_REAL_BITS == 32
INLINE vec v_permute(vec low, vec high, word_vec index) {
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(low, (__m256i)index),
                            _mm256_permutevar8x32_ps(high, (__m256i)index),
                            (__m256)_mm256_slli_epi32((__m256i)index, 28));
}

INLINE vec v_load_f16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE void v_store_f16(void *to, vec value) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}
#endif

#endif

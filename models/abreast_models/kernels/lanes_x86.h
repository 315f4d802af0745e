// Eight floats on x86-64. `floats.h` says what each function must do.
#pragma once
#include <immintrin.h>

typedef __m256 Floats;

INLINE Floats repeat(float value) { return _mm256_set1_ps(value); }
INLINE Floats load(const float *from) { return _mm256_loadu_ps(from); }
INLINE Floats load_halves(const Half *from) { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)); }
INLINE Floats load_bytes(const int8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from)));
}

INLINE void store(float *to, Floats values) { _mm256_storeu_ps(to, values); }
INLINE void store_halves(Half *to, Floats values) {
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}
INLINE void store_bytes(uint8_t *to, Floats values, int zero) {
    const __m256i steps = _mm256_add_epi32(_mm256_cvtps_epi32(values), _mm256_set1_epi32(zero));
    const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(steps), _mm256_extracti128_si256(steps, 1));
    _mm_storel_epi64((void *)to, _mm_packus_epi16(shorts, shorts));
}

INLINE Floats add(Floats a, Floats b) { return a + b; }
INLINE Floats subtract(Floats a, Floats b) { return a - b; }
INLINE Floats multiply(Floats a, Floats b) { return a * b; }
INLINE Floats divide(Floats a, Floats b) { return a / b; }
INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats higher(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Floats lower(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE Floats negated(Floats a) { return -a; }
INLINE Floats rounded(Floats a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

INLINE Floats times_two_to_the(Floats a, Floats twos) {
    return (Floats)_mm256_add_epi32((__m256i)a, _mm256_slli_epi32(_mm256_cvtps_epi32(twos), 23));
}

INLINE Floats if_above(Floats a, Floats b, Floats then, Floats otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_GT_OQ));
}

INLINE float sum_of(Floats values) {
    const __m128 four = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

INLINE float highest_of(Floats values) {
    const __m128 four = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    const __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return two[0] > two[1] ? two[0] : two[1];
}

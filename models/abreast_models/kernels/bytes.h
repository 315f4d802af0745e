// Sums of products of inputs and signed weights. In `add_products`, each lane adds its four products.
#pragma once
#include <string.h>

#include "floats.h"

#ifdef __aarch64__
// NEON multiplies signed bytes with signed ones, so it takes each input less `INPUT_SHIFT`.
enum { TILE_ROWS = 8, INPUT_SHIFT = 128 };
typedef int32x4_t Sums;

INLINE Sums add_products(Sums sums, Sums inputs, Sums weights) {
    const int8x16_t a = vreinterpretq_s8_s32(inputs), b = vreinterpretq_s8_s32(weights);
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sums, a, b);
#else
    const int16x8_t low = vmull_s8(vget_low_s8(a), vget_low_s8(b)), high = vmull_high_s8(a, b);
    return sums + vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high));
#endif
}

INLINE Sums add_unshifted_products(Sums sums, Sums inputs, Sums weights) {
    const Sums shift = vreinterpretq_s32_s8(vdupq_n_s8(-INPUT_SHIFT));
    return add_products(sums, inputs ^ shift, weights) - add_products((Sums){0}, shift, weights);
}

#else
#ifdef __AVX512BW__
enum { TILE_ROWS = 8, INPUT_SHIFT = 0 };
typedef int32_t Sums __attribute__((vector_size(64)));
#define SIMD(name) _mm512_##name
#define BITS __m512i
#else
enum { TILE_ROWS = 4, INPUT_SHIFT = 0 };
typedef int32_t Sums __attribute__((vector_size(32)));
#define SIMD(name) _mm256_##name
#define BITS __m256i
#endif

// The exporter keeps the 16-bit sums on the way from overflowing.
INLINE Sums add_products(Sums sums, Sums inputs, Sums weights) {
#ifdef __AVX512VNNI__
    // With the intrinsic, GCC before 13 copies every sum to another register and back.
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
#else
    BITS pairs = SIMD(maddubs_epi16)((BITS)inputs, (BITS)weights);
    return sums + (Sums)SIMD(madd_epi16)(pairs, SIMD(set1_epi16)(1));
#endif
}

#define add_unshifted_products add_products
#endif

enum { PANEL = 32, GROUP = 4, GROUP_BYTES = PANEL * GROUP, SUMS_A_VECTOR = sizeof(Sums) / 4 };
enum { VECTORS = PANEL / SUMS_A_VECTOR, CHECKS = 2 };

INLINE int32_t group_at(const uint8_t *bytes) {
    int32_t group;
    memcpy(&group, bytes, GROUP);
    return group;
}

// Memory that is wanted next, and how far into it to get with each step through the inputs.
typedef struct {
    const int8_t *next;
    int64_t pace;
} Prefetch;

// Sums of products of unsigned and signed bytes: the one thing that differs between the builds.
#pragma once
#include "floats.h"

#ifdef __AVX512BW__
enum { TILE_ROWS = 8 };
typedef int32_t Sums __attribute__((vector_size(64)));
#define SIMD(name) _mm512_##name
#define BITS __m512i
#else
enum { TILE_ROWS = 4 };
typedef int32_t Sums __attribute__((vector_size(32)));
#define SIMD(name) _mm256_##name
#define BITS __m256i
#endif

// Each lane adds its four products. The exporter keeps the 16-bit sums on the way from overflowing.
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

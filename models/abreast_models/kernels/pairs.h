// Products of 16-bit numbers, two in each of eight lanes. Their sums are exact, so all builds give the same bits.
//
// `store_pairs` rounds `first * factor` and `second * factor`, which must fit, and pairs them lane by lane.
// `add_pair_products` adds to each lane the products of its pair with the one at `factors`.
#pragma once
#include <string.h>

#include "floats.h"

typedef struct {
    int16_t first, second;
} Pair;

// Floats of this size have no fraction, so each ends in the bits of the rounded product.
INLINE Floats in_last_bits(Floats values, Floats factor) { return multiply_add(values, factor, repeat(3 << 22)); }

#ifdef __aarch64__
typedef struct {
    int32x4_t low, high;
} Wholes;
typedef int16x8x2_t Pairs;

INLINE Pairs load_pairs(const Pair *from) { return vld2q_s16(&from->first); }

INLINE void store_pairs(Pair *to, Floats first, Floats second, Floats factor) {
    const Floats a = in_last_bits(first, factor), b = in_last_bits(second, factor);
    vst1q_s16(&to[0].first, vtrn1q_s16(vreinterpretq_s16_f32(a.low), vreinterpretq_s16_f32(b.low)));
    vst1q_s16(&to[4].first, vtrn1q_s16(vreinterpretq_s16_f32(a.high), vreinterpretq_s16_f32(b.high)));
}

INLINE Wholes add_pair_products(Wholes sums, Pairs pairs, const Pair *factors) {
    int32_t both;
    memcpy(&both, factors, sizeof both);
    const int16x4_t by = vreinterpret_s16_s32(vdup_n_s32(both));
    const int16x8_t a = pairs.val[0], b = pairs.val[1];
    return (Wholes){vmlal_lane_s16(vmlal_lane_s16(sums.low, vget_low_s16(a), by, 0), vget_low_s16(b), by, 1),
                    vmlal_high_lane_s16(vmlal_high_lane_s16(sums.high, a, by, 0), b, by, 1)};
}

INLINE Floats as_floats(Wholes sums) { return ON_ONE(vcvtq_f32_s32, sums); }

#else
typedef int32_t Wholes __attribute__((vector_size(32)));
typedef __m256i Pairs;

INLINE Pairs load_pairs(const Pair *from) { return _mm256_loadu_si256((const void *)from); }

INLINE void store_pairs(Pair *to, Floats first, Floats second, Floats factor) {
    const Pairs a = (Pairs)in_last_bits(first, factor), b = (Pairs)in_last_bits(second, factor);
    _mm256_storeu_si256((void *)to, _mm256_blend_epi16(a, _mm256_slli_epi32(b, 16), 0xAA));
}

INLINE Wholes add_pair_products(Wholes sums, Pairs pairs, const Pair *factors) {
    int32_t both;
    memcpy(&both, factors, sizeof both);
    // With intrinsics, GCC reorders the sums of an unrolled loop, and copies them from register to register.
#ifdef __AVX512VNNI__
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(pairs), "v"(_mm256_set1_epi32(both)));
#else
    __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(pairs, _mm256_set1_epi32(both))));
#endif
    return sums;
}

INLINE Floats as_floats(Wholes sums) { return _mm256_cvtepi32_ps((__m256i)sums); }
#endif

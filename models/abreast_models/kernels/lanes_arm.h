// Eight floats on 64-bit ARM, in two of NEON's vectors. `floats.h` says what each function must do.
#pragma once
#include <arm_neon.h>

typedef struct {
    float32x4_t low, high;
} Floats;

#define ON_ONE(function, a) ((Floats){function(a.low), function(a.high)})
#define ON_TWO(function, a, b) ((Floats){function(a.low, b.low), function(a.high, b.high)})

INLINE Floats repeat(float value) { return (Floats){vdupq_n_f32(value), vdupq_n_f32(value)}; }
INLINE Floats load(const float *from) { return (Floats){vld1q_f32(from), vld1q_f32(from + 4)}; }
INLINE Floats load_halves(const Half *from) {
    const float16x8_t halves = vreinterpretq_f16_u16(vld1q_u16(from));
    return (Floats){vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
}
INLINE Floats load_bytes(const int8_t *from) {
    const int16x8_t shorts = vmovl_s8(vld1_s8(from));
    return (Floats){vcvtq_f32_s32(vmovl_s16(vget_low_s16(shorts))), vcvtq_f32_s32(vmovl_high_s16(shorts))};
}

INLINE void store(float *to, Floats values) { vst1q_f32(to, values.low), vst1q_f32(to + 4, values.high); }
INLINE void store_halves(Half *to, Floats values) {
    vst1q_u16(to, vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(values.low), values.high)));
}
INLINE void store_bytes(uint8_t *to, Floats values, int zero) {
    const int32x4_t low = vcvtnq_s32_f32(values.low) + zero, high = vcvtnq_s32_f32(values.high) + zero;
    vst1_u8(to, vqmovun_s16(vqmovn_high_s32(vqmovn_s32(low), high)));
}

INLINE Floats add(Floats a, Floats b) { return ON_TWO(vaddq_f32, a, b); }
INLINE Floats subtract(Floats a, Floats b) { return ON_TWO(vsubq_f32, a, b); }
INLINE Floats multiply(Floats a, Floats b) { return ON_TWO(vmulq_f32, a, b); }
INLINE Floats divide(Floats a, Floats b) { return ON_TWO(vdivq_f32, a, b); }
INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
    return (Floats){vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
}
INLINE Floats higher(Floats a, Floats b) { return ON_TWO(vmaxnmq_f32, a, b); }
INLINE Floats lower(Floats a, Floats b) { return ON_TWO(vminnmq_f32, a, b); }
INLINE Floats negated(Floats a) { return ON_ONE(vnegq_f32, a); }
INLINE Floats rounded(Floats a) { return ON_ONE(vrndnq_f32, a); }

INLINE float32x4_t add_to_exponents(float32x4_t a, float32x4_t twos) {
    return vreinterpretq_f32_s32(vaddq_s32(vreinterpretq_s32_f32(a), vshlq_n_s32(vcvtnq_s32_f32(twos), 23)));
}
INLINE Floats times_two_to_the(Floats a, Floats twos) { return ON_TWO(add_to_exponents, a, twos); }

INLINE Floats if_above(Floats a, Floats b, Floats then, Floats otherwise) {
    return (Floats){vbslq_f32(vcgtq_f32(a.low, b.low), then.low, otherwise.low),
                    vbslq_f32(vcgtq_f32(a.high, b.high), then.high, otherwise.high)};
}

INLINE float sum_of(Floats values) {
    const float32x4_t four = vaddq_f32(values.low, values.high);
    return vaddv_f32(vadd_f32(vget_low_f32(four), vget_high_f32(four)));
}

INLINE float highest_of(Floats values) { return vmaxnmvq_f32(vmaxnmq_f32(values.low, values.high)); }

// Floating-point helpers. Every build works on eight lanes and sums them in one order, so all give the same bits.
//
// A processor's header has `Floats` and the operations on them. All round to the nearest, and ties to even.
// `store_bytes` adds `zero` and clips. `sum_of` adds lanes four apart, then two apart, then the last two.
#pragma once
#include <math.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))

enum { LANES = 8 };
typedef uint16_t Half;

#ifdef __aarch64__
#include "lanes_arm.h"
#else
#include "lanes_x86.h"
#endif

INLINE Floats scaled(Floats values, float factor) { return multiply(values, repeat(factor)); }

INLINE void store_finite_halves(Half *to, Floats values) {
    store_halves(to, lower(higher(values, repeat(-65504)), repeat(65504)));
}

// For x <= 0. Under -70 it is zero, which keeps slow subnormal numbers out of what follows.
INLINE Floats exponential(Floats x) {
    const Floats twos = rounded(scaled(x, (float)M_LOG2E));
    Floats rest = multiply_add(twos, repeat((float)-M_LN2), x), series = repeat(1.f / 720);
    const float taylor[] = {1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1, 1};
    for (int term = 0; term < 6; term++) series = multiply_add(series, rest, repeat(taylor[term]));
    return if_above(x, repeat(-70), times_two_to_the(series, twos), repeat(0));
}

// Turns scores into probabilities, in place.
INLINE void softmax(float *scores, int64_t count) {
    const int64_t whole = count / LANES * LANES;
    float rest[LANES];
    for (int lane = 0; lane < LANES; lane++)
        rest[lane] = whole + lane < count ? scores[whole + lane] : -INFINITY;

    Floats peaks = load(rest);
    for (int64_t i = 0; i < whole; i += LANES) peaks = higher(peaks, load(scores + i));
    const Floats peak = repeat(highest_of(peaks));

    Floats totals = exponential(subtract(load(rest), peak));
    store(rest, totals);
    for (int64_t i = 0; i < whole; i += LANES) {
        Floats weights = exponential(subtract(load(scores + i), peak));
        store(scores + i, weights);
        totals = add(totals, weights);
    }
    const float share = 1 / sum_of(totals);
    for (int64_t i = 0; i < whole; i += LANES) store(scores + i, scaled(load(scores + i), share));
    for (int64_t i = whole; i < count; i++) scores[i] = rest[i - whole] * share;
}

// Without VNNI, x86 spends half of its multiplications on widening sums to 32 bits. Here a whole block of
// inputs is summed in 16 bits first. Such a sum overflows in about one of T5's rows in a hundred, so
// each row's results are checked.
#pragma once
#include <stdatomic.h>

#include "bytes.h"
#include "operator.h"

enum { BLOCK = 32, FEWEST_ROWS_IN_SHORTS = 4, WIDEST_IN_SHORTS = 8192 };
typedef uint16_t Shorts __attribute__((vector_size(sizeof(Sums))));

INLINE Shorts pair_products(Sums inputs, const int8_t *weights) {
    BITS loaded;
    memcpy(&loaded, weights, sizeof loaded);
    return (Shorts)SIMD(maddubs_epi16)((BITS)inputs, loaded);
}

// Where each block's sums must start, to end as if `zero` had been taken from every input.
static void find_starts(const int8_t *panel, int64_t width, int zero, Shorts *starts) {
    const Sums zeros = (Sums)SIMD(set1_epi8)(zero);
    for (int64_t block = 0; block < width; block += BLOCK, starts += VECTORS) {
        Shorts sums[VECTORS] = {0};
        for (int input = 0; input < BLOCK; input += GROUP)
            for (int i = 0; i < VECTORS; i++, panel += sizeof *sums) sums[i] -= pair_products(zeros, panel);
        memcpy(starts, sums, sizeof sums);
    }
}

// `count` rows times two vectors' worth of a panel.
INLINE void multiply_in_shorts(const int count, const uint8_t *rows, int64_t width, const int8_t *weights,
                               const Shorts *starts, Prefetch *prefetch, Sums *out) {
    for (int row = 0; row < count; row++) out[row * VECTORS] = out[row * VECTORS + 1] = (Sums){0};
    for (int64_t block = 0; block < width; block += BLOCK, starts += VECTORS) {
        for (int64_t at = 0; at < prefetch->pace; at += 64)
            __builtin_prefetch(prefetch->next + at, 0, 2);
        prefetch->next += prefetch->pace;
        Shorts sums[TILE_ROWS][2];
        for (int row = 0; row < count; row++) sums[row][0] = starts[0], sums[row][1] = starts[1];
#pragma GCC unroll 8
        for (int input = 0; input < BLOCK; input += GROUP, weights += GROUP_BYTES)
#pragma GCC unroll 8
            for (int row = 0; row < count; row++) {
                const Sums group = (Sums){0} + group_at(rows + row * width + block + input);
                for (int side = 0; side < 2; side++) {
                    sums[row][side] += pair_products(group, weights + side * sizeof(Sums));
                    __asm__("" : "+v"(sums[row][side]));  // Or GCC makes all the products first, and spills them.
                }
            }
#pragma GCC unroll 16
        for (int i = 0; i < 2 * count; i++)
            out[i / 2 * VECTORS + i % 2] += (Sums)SIMD(madd_epi16)((BITS)sums[i / 2][i % 2], SIMD(set1_epi16)(1));
        __asm__("" : : : "memory");  // The wide sums stay in memory, for want of registers.
    }
}

// Freivalds' check: a row's outputs, each times a random odd number, must add up to its inputs times what the
// exporter found by adding up the weights in the same way. One overflow always shows. Several cancel out in
// both checks with a chance of one in a billion.
typedef uint32_t Checksum __attribute__((vector_size(sizeof(Sums)), aligned(4), may_alias));

INLINE void add_to_checksums(const Call *call, const Sums *sums, int64_t first, Checksum *checksums) {
    for (int check = 0; check < CHECKS; check++) {
        const Checksum *factors = (const void *)((const uint32_t *)call->in[5] + check * call->size['m'] + first);
        for (int i = 0; i < VECTORS; i++) checksums[check] += (Checksum)sums[i] * factors[i];
    }
}

static bool adds_up(const Call *call, const uint8_t *row, int zero, const Checksum *checksums) {
    const int64_t width = call->size['k'];
    for (int check = 0; check < CHECKS; check++) {
        const uint32_t *weights = (const uint32_t *)call->in[6] + check * width;
        uint32_t rest = 0;
        for (int64_t i = 0; i < width; i++) rest += (row[i] - zero) * weights[i];
        for (int lane = 0; lane < SUMS_A_VECTOR; lane++) rest -= checksums[check][lane];
        if (rest) return false;
    }
    return true;
}

// Some matrices overflow so often that trying is a loss. They then sit out a number of calls. The counts go by
// the weights' address, and a mix-up between two matrices or two threads costs only time.
static atomic_int *calls_to_sit_out(const Call *call) {
    static atomic_int counts[4093];
    return counts + (uintptr_t)call->in[1] % (sizeof counts / sizeof *counts);
}

static void note_overflows(const Call *call, int64_t rows) {
    if (rows > 1 && 5 * rows > call->size['r']) *calls_to_sit_out(call) = 16;
}

static bool should_try_shorts(const Call *call) {
    const int64_t width = call->size['k'];
    if (!call->in[6] || call->size['r'] < FEWEST_ROWS_IN_SHORTS || width % BLOCK || width > WIDEST_IN_SHORTS)
        return false;
    return *calls_to_sit_out(call) <= 0 || --*calls_to_sit_out(call) < 0;
}

// Rows times int8 weights. Each row is rounded to bytes on its own scale, so no row affects another.
//
// Weights come in panels of 32 outputs, [panels, inputs / 4, 32, 4], and are read once, front to back,
// from the bundle's mapped file.
#include <stdlib.h>
#include <string.h>

#include "bytes.h"
#include "operator.h"

enum { PANEL = 32, GROUP = 4, GROUP_BYTES = PANEL * GROUP, SUMS_A_VECTOR = sizeof(Sums) / 4 };

// Spreads a row over the bytes, about `zero`. Returns what one step stands for.
static float quantize(const float *row, int64_t width, int zero, uint8_t *bytes) {
    Floats peaks = repeat(1e-20f);
    for (int64_t i = 0; i < width; i += LANES) {
        Floats values = load(row + i);
        peaks = higher(peaks, zero ? higher(values, -values) : values);
    }
    const float step = highest_of(peaks) / (255 - zero), inverse = 1 / step;
    for (int64_t i = 0; i < width; i += LANES) {
        __m256i steps = _mm256_add_epi32(_mm256_cvtps_epi32(load(row + i) * inverse), _mm256_set1_epi32(zero));
        __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(steps), _mm256_extracti128_si256(steps, 1));
        _mm_storel_epi64((void *)(bytes + i), _mm_packus_epi16(shorts, shorts));  // Clips at zero: the ReLU.
    }
    return step;
}

// Memory that is wanted next, and how far into it to get with each group of inputs.
typedef struct {
    const int8_t *next;
    int64_t pace;
} Prefetch;

// `count` rows times two vectors' worth of a panel. With `count` a constant, the sums stay in registers.
INLINE void multiply_rows(const int count, const uint8_t *rows, int64_t width, const int8_t *weights,
                          Prefetch *prefetch, int32_t *out) {
    Sums sums[TILE_ROWS][2] = {0};
    const int8_t *next = prefetch->next;
    const int64_t pace = prefetch->pace;
    for (int64_t input = 0; input < width; input += GROUP, weights += GROUP_BYTES, next += pace) {
        __builtin_prefetch(next, 0, 2);
        __builtin_prefetch(next + 64, 0, 2);
        Sums left, right;
        memcpy(&left, weights, sizeof left);
        memcpy(&right, weights + sizeof left, sizeof right);
#pragma GCC unroll 8
        for (int row = 0; row < count; row++) {
            int32_t group;
            memcpy(&group, rows + row * width + input, GROUP);
            sums[row][0] = add_products(sums[row][0], (Sums){0} + group, left);
            sums[row][1] = add_products(sums[row][1], (Sums){0} + group, right);
        }
    }
    prefetch->next = next;
#pragma GCC unroll 8
    for (int row = 0; row < count; row++) memcpy(out + row * PANEL, sums[row], sizeof sums[row]);
}

static void multiply_tile(int count, const uint8_t *rows, int64_t width, const int8_t *panel,
                          Prefetch *prefetch, int32_t *out) {
    for (int column = 0; column < PANEL; column += 2 * SUMS_A_VECTOR) {
#pragma GCC unroll 8
        for (int constant = 1; constant <= TILE_ROWS; constant++)
            if (count == constant)
                multiply_rows(constant, rows, width, panel + column * GROUP, prefetch, out + column);
    }
}

static const char *project(const Call *call, int zero) {
    const int64_t count = call->size['r'], width = call->size['k'], outputs = call->size['n'];
    const float *rows = call->in[0], *scales = call->in[2];
    const int8_t *weights = call->in[1];
    const int32_t *weight_sums = call->in[3];
    float *steps = malloc(count * (sizeof(float) + width));
    if (!steps) return "out of memory";
    uint8_t *bytes = (uint8_t *)(steps + count);
    for (int64_t row = 0; row < count; row++)
        steps[row] = quantize(rows + row * width, width, zero, bytes + row * width);

    // The next panel is fetched evenly over all the passes through this one.
    const int64_t passes = (count + TILE_ROWS - 1) / TILE_ROWS * (PANEL / 2 / SUMS_A_VECTOR);
    for (int64_t first = 0; first < outputs; first += PANEL) {
        const int8_t *panel = weights + first * width;
        const int64_t columns = least(PANEL, outputs - first);
        Prefetch prefetch = {panel + PANEL * width, (GROUP_BYTES + passes - 1) / passes};
        for (int64_t top = 0; top < count; top += TILE_ROWS) {
            int32_t sums[TILE_ROWS * PANEL];
            const int64_t height = least(TILE_ROWS, count - top);
            multiply_tile(height, bytes + top * width, width, panel, &prefetch, sums);
            for (int64_t row = 0; row < height; row++) {
                float *restrict out = (float *)call->out + (top + row) * outputs + first;
                const float step = steps[top + row];
                for (int64_t i = 0; i < columns; i++)
                    out[i] = (sums[row * PANEL + i] - zero * weight_sums[first + i]) * scales[first + i] * step;
            }
        }
    }
    free(steps);
    return NULL;
}

static const char *project_signed(const Call *call) { return project(call, 128); }
static const char *project_rectified(const Call *call) { return project(call, 0); }

static const char *check(Call *call) {
    const int64_t *size = call->size;
    bool fits = size['k'] % LANES == 0 && size['g'] * GROUP == size['k'] && size['p'] * PANEL >= size['n'];
    return fits && size['c'] == PANEL && size['b'] == GROUP ? NULL : "the weights are not in panels";
}

// Rows, weights, each output's scale, and the sum of its weights.
#define INPUTS {{FLOAT, "rk"}, {INT8, "pgcb"}, {FLOAT, "n"}, {INT32, "n"}}
const Operator PROJECT = {"Project", INPUTS, {FLOAT, "rn"}, check, project_signed};
const Operator PROJECT_RECTIFIED = {"ProjectRectified", INPUTS, {FLOAT, "rn"}, check, project_rectified};

// Rows times int8 weights. Each row is rounded to bytes on its own scale, so no row affects another.
//
// Weights come in panels of 32 outputs, [panels, inputs / 4, 32, 4], and are read once, front to back,
// from the bundle's mapped file. Sums of bytes are exact, so skipping zeros changes no bit.
#include <stdlib.h>
#include <string.h>

#include "bytes.h"
#include "operator.h"
#ifdef __AMX_INT8__
#include "amx.h"
#elif defined __x86_64__ && !defined __AVX512VNNI__
#define SUMS_IN_SHORTS
#include "shorts.h"
#endif

enum { TURN = 8 / VECTORS };  // Eight sums at a time hide their latency.
enum { SPARSE_COST = 2 };  // A listed group costs about two of a dense tile's.

// Spreads a row over the bytes, about `zero`. Returns what one step stands for.
static float quantize(const float *row, int64_t width, int zero, uint8_t *bytes) {
    Floats peaks = repeat(1e-20f);
    for (int64_t i = 0; i < width; i += LANES) {
        Floats values = load(row + i);
        peaks = higher(peaks, zero ? higher(values, negated(values)) : values);
    }
    const float step = highest_of(peaks) / (255 - zero), inverse = 1 / step;
    // Clipping at zero is the ReLU.
    for (int64_t i = 0; i < width; i += LANES) store_bytes(bytes + i, scaled(load(row + i), inverse), zero);
    return step;
}

// `count` rows times two vectors' worth of a panel. With `count` a constant, the sums stay in registers.
INLINE void multiply_rows(const int count, const uint8_t *rows, int64_t width, const int8_t *weights,
                          Prefetch *prefetch, int32_t *out) {
    Sums sums[TILE_ROWS][2] = {0};
    const int8_t *next = prefetch->next;
    const int64_t pace = prefetch->pace;
    for (int64_t input = 0; input < width; input += GROUP, weights += GROUP_BYTES, next += pace) {
        __builtin_prefetch(next, 0, 2);
        __builtin_prefetch(next + PANEL * width / 2, 0, 2);  // Memory serves the two halves side by side.
        Sums left, right;
        memcpy(&left, weights, sizeof left);
        memcpy(&right, weights + sizeof left, sizeof right);
#pragma GCC unroll 8
        for (int row = 0; row < count; row++) {
            const Sums group = (Sums){0} + group_at(rows + row * width + input);
            sums[row][0] = add_products(sums[row][0], group, left);
            sums[row][1] = add_products(sums[row][1], group, right);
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

// From a row's sums of bytes to its outputs, from `first` on.
INLINE void scale_back(const Call *call, const int32_t *sums, int64_t row, int64_t first, int64_t count,
                       float step, int zero) {
    const float *scales = (const float *)call->in[2] + first;
    const int32_t *weight_sums = (const int32_t *)call->in[3] + first;
    float *restrict out = (float *)call->out + row * call->size['n'] + first;
    for (int64_t i = 0; i < count; i++) out[i] = (sums[i] - zero * weight_sums[i]) * scales[i] * step;
    if (call->in[4])
        for (int64_t i = 0; i < count; i++) out[i] += ((const float *)call->in[4])[first + i];
}

// The rows from `top` to `end`, and the panel that starts at the output `first`.
INLINE void scale_rows_back(const Call *call, const int32_t *sums, int64_t top, int64_t end, int64_t first,
                            const float *steps, int zero) {
    for (int64_t row = top; row < end; row++, sums += PANEL)
        if (first + PANEL <= call->size['n'])  // As a constant, it unrolls the loop.
            scale_back(call, sums, row, first, PANEL, steps[row], zero);
        else
            scale_back(call, sums, row, first, call->size['n'] - first, steps[row], zero);
}

static void project_densely(const Call *call, uint8_t *bytes, int64_t start, int64_t count, const float *steps,
                            int zero) {
    const int64_t width = call->size['k'];
    for (int64_t i = 0; INPUT_SHIFT && i < count * width; i++) bytes[start * width + i] -= INPUT_SHIFT;
    // The next panel is fetched evenly over all the passes through this one.
    const int64_t passes = (count + TILE_ROWS - 1) / TILE_ROWS * (VECTORS / 2);
    for (int64_t first = 0; first < call->size['n']; first += PANEL) {
        const int8_t *panel = (const int8_t *)call->in[1] + first * width;
        Prefetch prefetch = {panel + PANEL * width, (GROUP_BYTES / 2 + passes - 1) / passes};
        for (int64_t top = start; top < start + count; top += TILE_ROWS) {
            int32_t sums[TILE_ROWS * PANEL];
            const int64_t end = least(top + TILE_ROWS, start + count);
            multiply_tile(end - top, bytes + top * width, width, panel, &prefetch, sums);
            scale_rows_back(call, sums, top, end, first, steps, zero - INPUT_SHIFT);
        }
    }
}

#ifdef SUMS_IN_SHORTS
// Rows that overflow are done again.
static const char *project_in_shorts(const Call *call, uint8_t *bytes, const float *steps, int zero) {
    const int64_t count = call->size['r'], width = call->size['k'];
    const int64_t passes = (count + TILE_ROWS - 1) / TILE_ROWS * (VECTORS / 2);
    Checksum(*checksums)[CHECKS] = aligned_alloc(sizeof(Checksum), count * sizeof *checksums);
    if (!checksums) return "out of memory";
    memset(checksums, 0, count * sizeof *checksums);
    for (int64_t first = 0; first < call->size['n']; first += PANEL) {
        const int8_t *panel = (const int8_t *)call->in[1] + first * width;
        Prefetch prefetch = {panel + PANEL * width, (BLOCK * PANEL + passes - 1) / passes};
        Shorts starts[WIDEST_IN_SHORTS / BLOCK * VECTORS];
        find_starts(panel, width, zero, starts);
        for (int64_t top = 0; top < count; top += TILE_ROWS) {
            Sums sums[TILE_ROWS * VECTORS];
            const int64_t end = least(top + TILE_ROWS, count);
            for (int i = 0; i < VECTORS; i += 2)
#pragma GCC unroll 8
                for (int constant = 1; constant <= TILE_ROWS; constant++)
                    if (end - top == constant)
                        multiply_in_shorts(constant, bytes + top * width, width, panel + i * sizeof(Sums),
                                           starts + i, &prefetch, sums + i);
            for (int64_t row = top; row < end; row++)
                add_to_checksums(call, sums + (row - top) * VECTORS, first, checksums[row]);
            scale_rows_back(call, (const int32_t *)sums, top, end, first, steps, 0);
        }
    }
    int64_t overflowed = 0;
    for (int64_t row = 0, end; row < count; overflowed += end - row, row = end + 1) {
        for (end = row; end < count && !adds_up(call, bytes + end * width, zero, checksums[end]);) end++;
        if (end > row) project_densely(call, bytes, row, end - row, steps, zero);
    }
    note_overflows(call, overflowed);
    free(checksums);
    return NULL;
}
#endif

#ifdef __AMX_INT8__
// The unit always takes 16 rows, so it reads spare ones after the last. Their sums are dropped.
enum { SPARE_ROWS = AMX_ROWS - 1, FEWEST_AMX_ROWS = 5 };

static void project_by_amx(const Call *call, const uint8_t *bytes, const float *steps, int zero) {
    const int64_t count = call->size['r'], width = call->size['k'];
    start_amx();
    for (int64_t first = 0; first < call->size['n']; first += PANEL) {
        const int8_t *panel = (const int8_t *)call->in[1] + first * width;
        for (int64_t top = 0; top < count; top += 2 * AMX_ROWS) {
            _Alignas(AMX_BYTES) int32_t sums[2 * AMX_ROWS * PANEL];
            const int64_t end = least(top + 2 * AMX_ROWS, count);
            multiply_by_amx(end - top > AMX_ROWS, bytes + top * width, width, panel, panel + PANEL * width, sums);
            scale_rows_back(call, sums, top, end, first, steps, zero);
        }
    }
    _tile_release();
}

bool amx_works(void) {
    enum { ROWS = 2 * AMX_ROWS, WIDTH = 2 * AMX_BYTES };
    if (!may_use_amx()) return false;
    uint8_t rows[ROWS * WIDTH];
    int8_t panel[PANEL * WIDTH];
    int32_t found[ROWS * PANEL], expected[ROWS * PANEL];
    for (int i = 0; i < ROWS * WIDTH; i++) rows[i] = i * i % 257, panel[i] = i * i % 127 - 63;
    start_amx();
    multiply_by_amx(true, rows, WIDTH, panel, panel, found);
    _tile_release();
    for (int top = 0; top < ROWS; top += TILE_ROWS)
        multiply_tile(TILE_ROWS, rows + top * WIDTH, WIDTH, panel, &(Prefetch){panel, 0}, expected + top * PANEL);
    return !memcmp(found, expected, sizeof found);
}
#else
enum { SPARE_ROWS = 0 };
#endif

// A group of inputs that is not all zero. A row's list is padded to whole turns, and ends at offset -1.
typedef struct {
    int32_t offset, bytes;  // The offset is that of its weights in a panel.
} Listed;

// Returns the lists' whole length.
static int64_t list_groups(const uint8_t *bytes, int64_t count, int64_t width, Listed *lists) {
    Listed *next = lists;
    for (int64_t row = 0; row < count; row++, bytes += width) {
        const Listed *first = next;
        for (int32_t input = 0; input < width; input += GROUP) {
            *next = (Listed){input * PANEL, group_at(bytes + input)};
            next += next->bytes != 0;
        }
        while ((next - first) % TURN) *next++ = (Listed){0, 0};
        *next++ = (Listed){-1, 0};
    }
    return next - lists;
}

// The same sums from the listed groups alone.
static void project_sparsely(const Call *call, const Listed *lists, int64_t length, const float *steps) {
    const int64_t width = call->size['k'];
    // Between them, many rows use all of a panel, so the next is fetched evenly on the way.
    const int64_t pace = length < width / GROUP ? 0 : PANEL * width * TURN / length;
    for (int64_t first = 0; first < call->size['n']; first += PANEL) {
        const int8_t *panel = (const int8_t *)call->in[1] + first * width, *next = panel + PANEL * width;
        const Listed *group = lists;
        for (int64_t row = 0; row < call->size['r']; row++, group++) {
            Sums sums[TURN][VECTORS] = {0};
            for (; group->offset >= 0; group += TURN, next += pace) {
                for (int64_t ahead = 0; ahead < pace; ahead += 64) __builtin_prefetch(next + ahead, 0, 2);
#pragma GCC unroll 8
                for (int i = 0; i < TURN * VECTORS; i++) {
                    const Listed each = group[i / VECTORS];
                    Sums weights, *sum = &sums[i / VECTORS][i % VECTORS];
                    memcpy(&weights, panel + each.offset + i % VECTORS * sizeof weights, sizeof weights);
                    *sum = add_unshifted_products(*sum, (Sums){0} + each.bytes, weights);
                }
            }
            int32_t totals[PANEL];
            for (int i = VECTORS; i < TURN * VECTORS; i++)
                sums[0][i % VECTORS] += sums[i / VECTORS][i % VECTORS];
            memcpy(totals, sums[0], sizeof totals);
            scale_back(call, totals, row, first, PANEL, steps[row], 0);
        }
    }
}

static const char *project(const Call *call, int zero) {
    const int64_t count = call->size['r'], width = call->size['k'], groups = call->size['g'];
    // After T5's ReLU, most groups are zero.
    const int64_t list_room = !zero && call->size['n'] % PANEL == 0 ? groups + TURN : 0;
    // The bytes come first, where they start on a line of the cache.
    const int64_t byte_room = (count + SPARE_ROWS) * width;
    uint8_t *bytes;
    if (posix_memalign((void **)&bytes, 64, byte_room + count * (sizeof(float) + list_room * sizeof(Listed))))
        return "out of memory";
    float *steps = (float *)(bytes + byte_room);
    Listed *lists = (Listed *)(steps + count);
    for (int64_t row = 0; row < count; row++)
        steps[row] = quantize((const float *)call->in[0] + row * width, width, zero, bytes + row * width);
    const int64_t length = list_room ? list_groups(bytes, count, width, lists) : count * groups;
    const char *failure = NULL;
    if (length * SPARSE_COST < count * groups)
        project_sparsely(call, lists, length, steps);
#ifdef __AMX_INT8__
    else if (count >= FEWEST_AMX_ROWS && width % AMX_BYTES == 0)
        project_by_amx(call, bytes, steps, zero);
#elif defined SUMS_IN_SHORTS
    else if (should_try_shorts(call))
        failure = project_in_shorts(call, bytes, steps, zero);
#endif
    else
        project_densely(call, bytes, 0, count, steps, zero);
    free(bytes);
    return failure;
}

static const char *project_signed(const Call *call) { return project(call, 128); }
static const char *project_rectified(const Call *call) { return project(call, 0); }

static const char *check(Call *call) {
    const int64_t *size = call->size;
    bool fits = size['k'] % LANES == 0 && size['g'] * GROUP == size['k'] && size['p'] * PANEL >= size['n'];
    if (call->in[6] && (size['x'] != CHECKS || size['m'] < size['p'] * PANEL)) return "the checks do not fit";
    return fits && size['c'] == PANEL && size['b'] == GROUP ? NULL : "the weights are not in panels";
}

// Rows, weights, each output's scale, the sum of its weights, and its bias. Then for each check, a factor for
// each output, and for each input the sum of its weights times those.
#define INPUTS \
    {{FLOAT, "rk"}, {INT8, "pgcb"}, {FLOAT, "n"}, {INT32, "n"}, {FLOAT, "n", .optional = true}, \
     {INT32, "xm", .optional = true}, {INT32, "xk", .optional = true}}
const Operator PROJECT = {"Project", INPUTS, {FLOAT, "rn"}, check, project_signed};
const Operator PROJECT_RECTIFIED = {"ProjectRectified", INPUTS, {FLOAT, "rn"}, check, project_rectified};

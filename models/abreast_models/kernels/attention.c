// Attention that reads a paged cache where it lies. `export.attention` gives the layout:
// [2 * pages, heads, page size, head width], with a page's keys in one block and its values in the next.
#include <stdlib.h>
#include <string.h>

#include "floats.h"
#include "operator.h"

enum { WIDEST_HEAD = 256, HALVES_A_LINE = 32 };

static const char *check_store(Call *call) {
    const int64_t *size = call->size;
    if (size['d'] % LANES || size['w'] != 2 * size['h'] * size['d']) return "the rows do not fit the cache";
    bool fits = size['s'] && all_within(call->in[2], size['r'], 0, size['b'] / 2) &&
                all_within(call->in[3], size['r'], 0, INT64_MAX);
    return fits ? NULL : "a place is outside the cache";
}

static const char *store_rows(const Call *call) {
    const int64_t *size = call->size, *pages = call->in[2], *positions = call->in[3];
    const int64_t heads = size['h'], page_size = size['s'], width = size['d'];
    const float *from = call->in[1];
    Half *cache = call->out;
    if (cache != call->in[0])
        memcpy(cache, call->in[0], size['b'] * heads * page_size * width * sizeof(Half));
    for (int64_t row = 0; row < size['r']; row++) {
        Half *to = cache + (2 * pages[row] * heads * page_size + positions[row] % page_size) * width;
        for (int64_t part = 0; part < 2 * heads; part++, from += width, to += page_size * width)
            for (int64_t i = 0; i < width; i += LANES) store_finite_halves(to + i, load(from + i));
    }
    return NULL;
}

// The cache; each row's keys and values, page and position. Bound to the cache, it writes in place.
const Operator STORE = {
    "Store", {{FLOAT16, "bhsd"}, {FLOAT, "rw"}, {INT64, "r"}, {INT64, "r"}}, {FLOAT16, "bhsd"},
    check_store, store_rows,
};

// What one query sees through one head.
typedef struct {
    const Half *keys;  // Those of page 0.
    const int64_t *pages;
    int64_t count, page_size, block;
    const float *bias;  // By distance, which is cut off at `reach` either way.
    int64_t reach, position;
} View;

INLINE void prefetch(const Half *row, int64_t width) {
    for (int64_t i = 0; i < width; i += HALVES_A_LINE) __builtin_prefetch(row + i);
}

INLINE void score_keys(const View *view, const float *query, const int64_t width, float *restrict scores) {
    for (int64_t page = 0, at = 0; at < view->count; page++) {
        const Half *key = view->keys + 2 * view->pages[page] * view->block;
        for (const int64_t end = least(view->count, at + view->page_size); at < end; at++, key += width) {
            prefetch(key + view->block, width);  // Its value.
            Floats sums[2] = {repeat(0), repeat(0)};
#pragma GCC unroll 8
            for (int64_t i = 0; i < width / LANES; i++) {
                const Floats part = load_halves(key + i * LANES);
                sums[i % 2] = multiply_add(load(query + i * LANES), part, sums[i % 2]);
            }
            const int64_t distance = -least(view->reach, -least(view->reach, at - view->position));
            scores[at] = sum_of(add(sums[0], sums[1])) + view->bias[distance];
        }
    }
}

INLINE void mix_values(const View *view, const float *weights, const int64_t width, float *out) {
    Floats sums[WIDEST_HEAD / LANES];
    for (int64_t i = 0; i < width / LANES; i++) sums[i] = repeat(0);
    for (int64_t page = 0, at = 0; at < view->count; page++) {
        const Half *value = view->keys + (2 * view->pages[page] + 1) * view->block;
        for (const int64_t end = least(view->count, at + view->page_size); at < end; at++, value += width) {
            prefetch(value - view->block + view->page_size * width, width);  // The next head's key.
#pragma GCC unroll 8
            for (int64_t i = 0; i < width / LANES; i++)
                sums[i] = multiply_add(repeat(weights[at]), load_halves(value + i * LANES), sums[i]);
        }
    }
    for (int64_t i = 0; i < width / LANES; i++) store(out + i * LANES, sums[i]);
}

INLINE void attend_once(const View *view, const float *query, const int64_t width, float *scores,
                        float *out) {
    score_keys(view, query, width, scores);
    softmax(scores, view->count);
    mix_values(view, scores, width, out);
}

static const char *check_attend(Call *call) {
    const int64_t *size = call->size;
    const int64_t width = size['d'];
    if (width % LANES || width > WIDEST_HEAD || size['w'] != size['h'] * width || size['a'] % 2 == 0)
        return "the queries or the biases do not fit the cache";
    bool fits = all_within(call->in[2], size['q'] * size['t'], 0, size['b'] / 2) &&
                all_within(call->in[3], size['r'], 0, size['q']) &&
                all_within(call->in[4], size['r'], 1, size['t'] * size['s'] + 1) &&
                all_within(call->in[5], size['r'], 0, INT64_MAX);
    return fits ? NULL : "a place is outside the cache";
}

static const char *attend(const Call *call) {
    const int64_t *size = call->size, *table = call->in[2], *owners = call->in[3];
    const int64_t *counts = call->in[4], *positions = call->in[5], width = size['d'];
    const float *query = call->in[0], *biases = call->in[6];
    float *out = call->out, *scores = malloc(size['t'] * size['s'] * sizeof(float));
    if (!scores) return "out of memory";
    for (int64_t row = 0; row < size['r']; row++)
        for (int64_t head = 0; head < size['h']; head++, query += width, out += width) {
            const View view = {
                .keys = (const Half *)call->in[1] + head * size['s'] * width,
                .pages = table + owners[row] * size['t'],
                .count = counts[row],
                .page_size = size['s'],
                .block = size['h'] * size['s'] * width,
                .bias = biases + head * size['a'] + size['a'] / 2,
                .reach = size['a'] / 2,
                .position = positions[row],
            };
            switch (width) {  // As a constant, a usual width keeps the loops in registers.
                case 32: attend_once(&view, query, 32, scores, out); break;
                case 48: attend_once(&view, query, 48, scores, out); break;
                case 64: attend_once(&view, query, 64, scores, out); break;
                default: attend_once(&view, query, width, scores, out);
            }
        }
    free(scores);
    return NULL;
}

// Queries; the cache; each sequence's pages; each query's sequence, number of visible keys and position;
// and each head's bias by key position less query position.
const Operator ATTEND = {
    "Attend",
    {{FLOAT, "rw"}, {FLOAT16, "bhsd"}, {INT64, "qt"}, {INT64, "r"}, {INT64, "r"}, {INT64, "r"},
     {FLOAT, "ha"}},
    {FLOAT, "rw"}, check_attend, attend,
};

// An SSRU's cells. `export.attention` says what they are, and how they lie in a cache.
#include "floats.h"
#include "operator.h"

INLINE Floats sigmoid(Floats x) {
    const Floats small = exponential(lower(x, negated(x)));
    return divide(if_above(repeat(0), x, small, repeat(1)), add(repeat(1), small));
}

static const char *check(Call *call) {
    const int64_t *size = call->size, *pages = call->in[3];
    if (size['d'] % LANES || size['w'] != size['h'] * size['d']) return "the rows do not fit the cache";
    bool fits = size['s'] && all_within(pages, size['r'], -1, size['b'] / 2) && (!size['r'] || pages[0] >= 0) &&
                all_within(call->in[4], size['r'], 0, INT64_MAX);
    return fits ? NULL : "a place is outside the cache";
}

static const char *recur(const Call *call) {
    const int64_t *size = call->size, *pages = call->in[3], *positions = call->in[4];
    const int64_t heads = size['h'], page_size = size['s'], width = size['d'];
    const float *candidates = call->in[0], *gates = call->in[1];
    const Half *cache = call->in[2];
    float *cells = call->out;
    for (int64_t row = 0, at = 0; row < size['r']; row++)
        for (int64_t head = 0; head < heads; head++) {
            const int64_t place = (2 * pages[row] * heads + head) * page_size + (positions[row] - 1) % page_size;
            for (int64_t i = 0; i < width; i += LANES, at += LANES) {
                const Floats earlier = pages[row] < 0   ? load(cells + at - size['w'])
                                       : positions[row] ? load_halves(cache + place * width + i)
                                                        : repeat(0);
                const Floats kept = sigmoid(load(gates + at));
                const Floats added = multiply(subtract(repeat(1), kept), load(candidates + at));
                Half cell[LANES];  // As it will be in the cache.
                store_finite_halves(cell, multiply_add(kept, earlier, added));
                store(cells + at, load_halves(cell));
            }
        }
    return NULL;
}

// Candidates; gates; the cache; the page with each row's earlier cell (-1: the row before); positions.
const Operator RECUR = {
    "Recur", {{FLOAT, "rw"}, {FLOAT, "rw"}, {FLOAT16, "bhsd"}, {INT64, "r"}, {INT64, "r"}}, {FLOAT, "rw"},
    check, recur,
};

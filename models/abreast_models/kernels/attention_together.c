// The same attention as in `attention.c`, for many queries that see the same keys, as a sound's frames do.
//
// Each query takes one lane of a vector. So both products are plain matrix products that convert each key
// and value once, and the softmax needs no sums across lanes.
#include <stdlib.h>
#include <string.h>

#include "floats.h"
#include "operator.h"

enum { TILE = 4, VECTORS = 3, QUERIES = VECTORS * LANES };  // Twelve sums stay in registers.
enum { FEWEST_QUERIES = 4, KEYS_AT_ONCE = 64 };

typedef float Lanes[QUERIES];  // A number for each query.

// One head's share of a sequence, as floats, and room to work in.
typedef struct {
    int64_t count, width;
    float *keys, *values, *bias;
    Lanes *scores, *turned;
} Head;

// Adds factors[i * across + j * along] * lanes[j] to out[i], for each i in a tile and each j under `depth`.
INLINE void add_tile(const int vectors, const float *factors, int64_t across, int64_t along, int64_t depth,
                     const Lanes *lanes, Lanes *out) {
    Floats sums[TILE][VECTORS];
#pragma GCC unroll 12
    for (int at = 0; at < TILE * vectors; at++) sums[at % TILE][at / TILE] = load(out[at % TILE] + at / TILE * LANES);
    for (int64_t j = 0; j < depth; j++, factors += along)
#pragma GCC unroll 4
        for (int i = 0; i < TILE; i++)
#pragma GCC unroll 3
            for (int v = 0; v < vectors; v++)
                sums[i][v] = multiply_add(repeat(factors[i * across]), load(lanes[j] + v * LANES), sums[i][v]);
#pragma GCC unroll 12
    for (int at = 0; at < TILE * vectors; at++) store(out[at % TILE] + at / TILE * LANES, sums[at % TILE][at / TILE]);
}

// Up to `vectors * LANES` queries, whose rows are `stride` apart.
INLINE void attend_lanes(const int vectors, const Head *head, const float *queries, int64_t count,
                         int64_t stride, float *out) {
    const int64_t width = head->width;
    Lanes *scores = head->scores, *turned = head->turned, totals;
    Floats peaks[VECTORS], sums[VECTORS];
    for (int64_t query = 0; query < vectors * LANES; query++)
        for (int64_t i = 0; i < width; i++) turned[i][query] = queries[least(query, count - 1) * stride + i];

    for (int v = 0; v < vectors; v++) peaks[v] = repeat(-INFINITY), sums[v] = repeat(0);
    for (int64_t first = 0; first < head->count; first += TILE) {
        for (int64_t key = first; key < first + TILE; key++)
            for (int v = 0; v < vectors; v++) store(scores[key] + v * LANES, repeat(head->bias[key]));
        add_tile(vectors, head->keys + first * width, width, 1, width, turned, scores + first);
        for (int64_t key = first; key < first + TILE; key++)
            for (int v = 0; v < vectors; v++) peaks[v] = higher(peaks[v], load(scores[key] + v * LANES));
    }

    memset(turned, 0, width * sizeof(Lanes));
    for (int64_t first = 0; first < head->count; first += KEYS_AT_ONCE) {
        const int64_t keys = least(KEYS_AT_ONCE, head->count - first);
        for (int64_t key = first; key < first + keys; key++)
            for (int v = 0; v < vectors; v++) {
                const Floats weights = exponential(subtract(load(scores[key] + v * LANES), peaks[v]));
                store(scores[key] + v * LANES, weights);
                sums[v] = add(sums[v], weights);
            }
        for (int64_t i = 0; i < width; i += TILE)
            add_tile(vectors, head->values + first * width + i, 1, width, keys, scores + first, turned + i);
    }

    for (int v = 0; v < vectors; v++) store(totals + v * LANES, divide(repeat(1), sums[v]));
    for (int64_t query = 0; query < count; query++)
        for (int64_t i = 0; i < width; i++) out[query * stride + i] = turned[i][query] * totals[query];
}

// Reads what the query in `row` sees through one head. The last tile is filled with keys that get no weight.
static void unpack(const Call *call, int64_t row, int64_t number, Head *head) {
    const int64_t *size = call->size, *owners = call->in[3], *counts = call->in[4], *positions = call->in[5];
    const int64_t width = size['d'], page_size = size['s'], block = size['h'] * page_size * width;
    const int64_t *pages = (const int64_t *)call->in[2] + owners[row] * size['t'], reach = size['a'] / 2;
    const float *bias = (const float *)call->in[6] + number * size['a'] + reach;
    head->count = counts[row];
    for (int64_t page = 0, at = 0; at < head->count; page++) {
        const Half *key = (const Half *)call->in[1] + 2 * pages[page] * block + number * page_size * width;
        for (const int64_t end = least(head->count, at + page_size); at < end; at++, key += width) {
            for (int64_t i = 0; i < width; i += LANES) {
                store(head->keys + at * width + i, load_halves(key + i));
                store(head->values + at * width + i, load_halves(key + block + i));
            }
            head->bias[at] = bias[-least(reach, -least(reach, at - positions[row]))];
        }
    }
    memset(head->keys + head->count * width, 0, TILE * width * sizeof(float));
    for (int i = 0; i < TILE; i++) head->bias[head->count + i] = -INFINITY;
}

static const char *attend_alike(const Call *call, int64_t first, int64_t end) {
    const int64_t width = call->size['d'], stride = call->size['w'];
    const int64_t room = (call->size['t'] * call->size['s'] / LANES + 2) * LANES;
    const size_t floats = room * (2 * width + QUERIES + 1) + width * QUERIES;
    float *memory = aligned_alloc(sizeof(Floats), floats * sizeof(float));
    if (!memory) return "out of memory";
    Head head = {.width = width, .keys = memory, .values = memory + room * width};
    head.bias = head.values + room * width;
    head.scores = (Lanes *)(head.bias + room);
    head.turned = head.scores + room;
    for (int64_t number = 0; number < call->size['h']; number++) {
        unpack(call, first, number, &head);
        for (int64_t row = first; row < end; row += QUERIES) {
            const int64_t count = least(QUERIES, end - row), at = row * stride + number * width;
#pragma GCC unroll 3
            for (int constant = 1; constant <= VECTORS; constant++)
                if ((count + LANES - 1) / LANES == constant)
                    attend_lanes(constant, &head, (const float *)call->in[0] + at, count, stride,
                                 (float *)call->out + at);
        }
    }
    free(memory);
    return NULL;
}

static const char *attend_singly(const Call *call, int64_t first, int64_t end) {
    Call part = *call;
    part.size['r'] = end - first;
    part.in[0] = (const float *)call->in[0] + first * call->size['w'];
    part.out = (float *)call->out + first * call->size['w'];
    for (int input = 3; input <= 5; input++) part.in[input] = (const int64_t *)call->in[input] + first;
    return ATTEND.run(&part);
}

// Which way a query goes depends only on its own sequence's queries, so a batch changes no bit.
static const char *attend_together(const Call *call) {
    const int64_t *owners = call->in[3], *counts = call->in[4], *positions = call->in[5];
    const char *failure = NULL;
    for (int64_t first = 0, end = 0; first < call->size['r'] && !failure; first = end) {
        while (end < call->size['r'] && owners[end] == owners[first] && counts[end] == counts[first] &&
               positions[end] == positions[first])
            end++;
        failure = (end - first < FEWEST_QUERIES ? attend_singly : attend_alike)(call, first, end);
    }
    return failure;
}

static const char *check(Call *call) { return ATTEND.check(call); }

// Its inputs are those of `Attend`.
const Operator ATTEND_TOGETHER = {
    "AttendTogether",
    {{FLOAT, "rw"}, {FLOAT16, "bhsd"}, {INT64, "qt"}, {INT64, "r"}, {INT64, "r"}, {INT64, "r"},
     {FLOAT, "ha"}},
    {FLOAT, "rw"}, check, attend_together,
};

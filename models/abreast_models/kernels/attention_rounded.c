// The attention of `attention.c`, for many queries that see the same keys, as a sound's frames do.
//
// Each query takes one lane of a vector, so both products are plain matrix products and the softmax needs no
// sums across lanes. Their factors are rounded to 13 bits, since x86 multiplies twice as many of those at once.
// The keys come in blocks, each rounded on its own scale, and the softmax is brought up to date after each.
#include <stdlib.h>

#include "operator.h"
#include "pairs.h"

enum { WIDTH = 64 };  // That of every Whisper's heads.
enum { KEYS = 64, LARGEST = 4095 };  // A block's products of such numbers still add up in 32 bits.
enum { TILE = 4, VECTORS = 2, QUERIES = VECTORS * LANES, UNROLLED = 8 };
enum { FEWEST_QUERIES = 4, HALVES_A_LINE = 32 };

typedef float Lanes[QUERIES];  // A number for each query.
typedef Pair PairLanes[QUERIES];

// Some queries of one head, and what they have found in the blocks so far. Scores count powers of two.
typedef struct {
    PairLanes rounded[WIDTH / 2];  // A pair is from the first half of a query and from the second.
    Lanes steps, peaks, totals, mixed[WIDTH];
} Queries;

// Some keys of one head. The last block is filled up with keys that get no weight.
typedef struct {
    Pair keys[KEYS][WIDTH / 2];    // Paired as the queries are.
    Pair values[KEYS / 2][WIDTH];  // A pair is from one key and from the next.
    float bias[KEYS], key_step, value_step;
    const Half *rows[KEYS];  // Where the keys are in the cache.
    int64_t count, to_value, to_next_head;
} Block;

// For x <= 0, to one part in 10,000.
INLINE Floats two_to_the(Floats x) {
    x = higher(x, repeat(-60));
    const Floats twos = rounded(x), rest = subtract(x, twos);
    const float terms[] = {0.2422114f, 0.6932830f, 1};
    Floats series = repeat(0.0550088f);
    for (int term = 0; term < 3; term++) series = multiply_add(series, rest, repeat(terms[term]));
    return times_two_to_the(series, twos);
}

// sums[i] is that of factors[i * across + j * along] * lanes[j], over each j under `depth`.
INLINE void multiply_tile(const int vectors, const Pair *factors, const int across, const int along, int64_t depth,
                          const PairLanes *lanes, Wholes sums[TILE][VECTORS]) {
#pragma GCC unroll 8
    for (int at = 0; at < TILE * vectors; at++) sums[at / vectors][at % vectors] = (Wholes){0};
#pragma GCC unroll 1
    for (int64_t done = 0; done < depth; done += UNROLLED)
#pragma GCC unroll 8
        for (int turn = 0; turn < UNROLLED; turn++, lanes++, factors += along)
#pragma GCC unroll 8
            for (int at = 0; at < TILE * vectors; at++) {
                const int i = at / vectors, v = at % vectors;
                sums[i][v] = add_pair_products(sums[i][v], load_pairs(*lanes + v * LANES), factors + i * across);
            }
}

INLINE void score_keys(const int vectors, const Block *block, const Queries *queries, Lanes *scores,
                       Floats *peaks) {
    for (int v = 0; v < vectors; v++) peaks[v] = repeat(-INFINITY);
    for (int64_t first = 0; first < block->count; first += TILE) {
        for (int key = 0; key < TILE; key++)
            for (int i = 0; i < WIDTH; i += HALVES_A_LINE) {
                __builtin_prefetch(block->rows[first + key] + block->to_next_head + i);
                __builtin_prefetch(block->rows[first + key] + block->to_next_head + block->to_value + i);
            }
        Wholes sums[TILE][VECTORS];
        multiply_tile(vectors, (const Pair *)(block->keys + first), WIDTH / 2, 1, WIDTH / 2, queries->rounded, sums);
#pragma GCC unroll 8
        for (int at = 0; at < TILE * vectors; at++) {
            const int i = at / vectors, v = at % vectors;
            const Floats step = scaled(load(queries->steps + v * LANES), block->key_step);
            const Floats score = multiply_add(as_floats(sums[i][v]), step, repeat(block->bias[first + i]));
            store(scores[first + i] + v * LANES, score);
            peaks[v] = higher(peaks[v], score);
        }
    }
}

INLINE void attend_to_block(const int vectors, const Block *block, Queries *queries) {
    _Alignas(Floats) Lanes scores[KEYS];
    _Alignas(Floats) PairLanes weights[KEYS / 2];
    Floats peaks[VECTORS], old_share[VECTORS], new_share[VECTORS];
    score_keys(vectors, block, queries, scores, peaks);

    for (int v = 0, lane = 0; v < vectors; v++, lane += LANES) {
        Wholes total = {0};
        for (int64_t key = 0; key < block->count; key += 2) {
            const Floats first = two_to_the(subtract(load(scores[key] + lane), peaks[v]));
            const Floats second = two_to_the(subtract(load(scores[key + 1] + lane), peaks[v]));
            store_pairs(weights[key / 2] + lane, first, second, repeat(LARGEST));
            total = add_pair_products(total, load_pairs(weights[key / 2] + lane), &(Pair){1, 1});
        }
        const Floats before = load(queries->peaks + lane), peak = higher(before, peaks[v]);
        old_share[v] = two_to_the(subtract(before, peak));
        new_share[v] = two_to_the(subtract(peaks[v], peak));
        const Floats kept = multiply(load(queries->totals + lane), old_share[v]);
        store(queries->totals + lane, multiply_add(as_floats(total), new_share[v], kept));
        store(queries->peaks + lane, peak);
        new_share[v] = scaled(new_share[v], block->value_step);
    }

#pragma GCC unroll 1
    for (int first = 0; first < WIDTH; first += TILE) {
        Wholes sums[TILE][VECTORS];
        multiply_tile(vectors, (const Pair *)block->values + first, 1, WIDTH, block->count / 2, weights, sums);
#pragma GCC unroll 8
        for (int at = 0; at < TILE * vectors; at++) {
            const int i = at / vectors, v = at % vectors;
            float *mixed = queries->mixed[first + i] + v * LANES;
            store(mixed, multiply_add(as_floats(sums[i][v]), new_share[v], multiply(load(mixed), old_share[v])));
        }
    }
}

// What one step stands for, if the largest of a block's keys or values is to be `LARGEST` steps.
static float step_of(const Block *block, int64_t offset) {
    Half sizes[2 * LANES] = {0};  // Without its sign, a larger half has larger bits.
    for (int64_t key = 0; key < block->count; key++)
        for (int i = 0; i < WIDTH; i += 2 * LANES)
#pragma GCC unroll 1  // So that it becomes one vector.
            for (int lane = 0; lane < 2 * LANES; lane++) {
                const Half size = block->rows[key][offset + i + lane] & 0x7FFF;
                sizes[lane] = size > sizes[lane] ? size : sizes[lane];
            }
    return highest_of(higher(higher(load_halves(sizes), load_halves(sizes + LANES)), repeat(1e-6f))) / LARGEST;
}

static void round_block(Block *block) {
    block->key_step = step_of(block, 0);
    block->value_step = step_of(block, block->to_value);
    const Floats for_keys = repeat(1 / block->key_step), for_values = repeat(1 / block->value_step);
    for (int64_t key = 0; key < block->count; key++) {
        const Half *row = block->rows[key];
        for (int i = 0; i < WIDTH / 2; i += LANES)
            store_pairs(block->keys[key] + i, load_halves(row + i), load_halves(row + WIDTH / 2 + i), for_keys);
    }
    for (int64_t key = 0; key < block->count; key += 2) {
        const Half *row = block->rows[key] + block->to_value, *next = block->rows[key + 1] + block->to_value;
        for (int i = 0; i < WIDTH; i += LANES)
            store_pairs(block->values[key / 2] + i, load_halves(row + i), load_halves(next + i), for_values);
    }
}

// The keys from `first` on that the query in `row` sees through one head.
static void find_block(const Call *call, int64_t row, int64_t head, int64_t first, Block *block) {
    const int64_t *size = call->size, *owners = call->in[3], *counts = call->in[4], *positions = call->in[5];
    const int64_t page_size = size['s'], reach = size['a'] / 2, count = least(KEYS, counts[row] - first);
    const int64_t *page = (const int64_t *)call->in[2] + owners[row] * size['t'] + first / page_size;
    const float *bias = (const float *)call->in[6] + head * size['a'] + reach;
    block->to_next_head = page_size * WIDTH;
    block->to_value = size['h'] * block->to_next_head;
    const Half *keys = (const Half *)call->in[1] + head * block->to_next_head;
    int64_t key = 0;
    for (int64_t place = first % page_size; key < count; key++) {
        block->rows[key] = keys + 2 * *page * block->to_value + place * WIDTH;
        block->bias[key] = bias[-least(reach, -least(reach, first + key - positions[row]))] * (float)M_LOG2E;
        if (++place == page_size) place = 0, page++;
    }
    for (; key % (2 * UNROLLED); key++) block->rows[key] = block->rows[0], block->bias[key] = -INFINITY;
    block->count = key;
}

// The rows are `stride` apart. Lanes past the last of `count` repeat it.
static void round_queries(const float *rows, int64_t count, int64_t stride, Queries *queries) {
    Lanes turned[WIDTH];
    for (int query = 0; query < QUERIES; query++)
        for (int i = 0; i < WIDTH; i++) turned[i][query] = rows[least(query, count - 1) * stride + i];
    for (int lane = 0; lane < QUERIES; lane += LANES) {
        Floats size = repeat(1e-6f);
        for (int i = 0; i < WIDTH; i++)
            size = higher(size, higher(load(turned[i] + lane), negated(load(turned[i] + lane))));
        for (int i = 0; i < WIDTH / 2; i++)
            store_pairs(queries->rounded[i] + lane, load(turned[i] + lane), load(turned[WIDTH / 2 + i] + lane),
                        divide(repeat(LARGEST), size));
        store(queries->steps + lane, scaled(size, (float)M_LOG2E / LARGEST));
        store(queries->peaks + lane, repeat(-INFINITY));
        store(queries->totals + lane, repeat(0));
    }
    memset(queries->mixed, 0, sizeof queries->mixed);
}

static const char *attend_alike(const Call *call, int64_t first, int64_t end) {
    const int64_t count = end - first, stride = call->size['w'], visible = ((const int64_t *)call->in[4])[first];
    Queries *queries = aligned_alloc(sizeof(Lanes), (count + QUERIES - 1) / QUERIES * sizeof(Queries));
    if (!queries) return "out of memory";
    _Alignas(Floats) Block block;
    for (int64_t head = 0; head < call->size['h']; head++) {
        const float *rows = (const float *)call->in[0] + first * stride + head * WIDTH;
        for (int64_t row = 0; row < count; row += QUERIES)
            round_queries(rows + row * stride, count - row, stride, queries + row / QUERIES);
        for (int64_t key = 0; key < visible; key += KEYS) {
            find_block(call, first, head, key, &block);
            round_block(&block);
            for (int64_t row = 0; row < count; row += QUERIES)
                if (count - row > LANES)
                    attend_to_block(VECTORS, &block, queries + row / QUERIES);
                else
                    attend_to_block(1, &block, queries + row / QUERIES);
        }
        float *out = (float *)call->out + first * stride + head * WIDTH;
        for (int64_t row = 0; row < count; row++, out += stride) {
            const Queries *own = queries + row / QUERIES;
            const float share = 1 / own->totals[row % QUERIES];
            for (int i = 0; i < WIDTH; i++) out[i] = own->mixed[i][row % QUERIES] * share;
        }
    }
    free(queries);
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
static const char *attend_rounded(const Call *call) {
    const int64_t *owners = call->in[3], *counts = call->in[4], *positions = call->in[5];
    const char *failure = NULL;
    for (int64_t first = 0, end = 0; first < call->size['r'] && !failure; first = end) {
        while (end < call->size['r'] && owners[end] == owners[first] && counts[end] == counts[first] &&
               positions[end] == positions[first])
            end++;
        const bool is_worth_it = end - first >= FEWEST_QUERIES && call->size['d'] == WIDTH;
        failure = (is_worth_it ? attend_alike : attend_singly)(call, first, end);
    }
    return failure;
}

static const char *attend_exactly(const Call *call) { return ATTEND.run(call); }
static const char *check(Call *call) { return ATTEND.check(call); }

// Those of `Attend`.
#define INPUTS \
    {{FLOAT, "rw"}, {FLOAT16, "bhsd"}, {INT64, "qt"}, {INT64, "r"}, {INT64, "r"}, {INT64, "r"}, {FLOAT, "ha"}}
const Operator ATTEND_ROUNDED = {"AttendRounded", INPUTS, {FLOAT, "rw"}, check, attend_rounded};
// Stored recognizers have this name for `Attend`.
const Operator ATTEND_TOGETHER = {"AttendTogether", INPUTS, {FLOAT, "rw"}, check, attend_exactly};

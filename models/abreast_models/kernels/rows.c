// Operators that take one pass or two over each row.
#include <string.h>

#include "floats.h"
#include "operator.h"

static const char *check_width(Call *call) {
    return call->size['k'] % LANES ? "the rows' width does not fit" : NULL;
}

static const char *normalize(const Call *call) {
    const int64_t width = call->size['k'];
    const float *from = call->in[0], *gain = call->in[1], *epsilon = call->in[2];
    float *to = call->out;
    for (int64_t row = 0; row < call->size['r']; row++, from += width, to += width) {
        Floats squares = repeat(0);
        for (int64_t i = 0; i < width; i += LANES)
            squares = multiply_add(load(from + i), load(from + i), squares);
        const float scale = 1 / sqrtf(sum_of(squares) / width + *epsilon);
        for (int64_t i = 0; i < width; i += LANES)
            store(to + i, multiply(scaled(load(from + i), scale), load(gain + i)));
    }
    return NULL;
}

// T5's norm: rows, gain and epsilon.
const Operator NORMALIZE = {
    "Normalize", {{FLOAT, "rk"}, {FLOAT, "k"}, {FLOAT, ""}}, {FLOAT, "rk"}, check_width, normalize,
};

static const char *check_chosen(Call *call) {
    bool fits = all_within(call->in[3], call->size['r'] * call->size['e'], -1, call->size['n']);
    return fits ? check_width(call) : "a piece is outside the vocabulary";
}

static const char *project_chosen(const Call *call) {
    const int64_t width = call->size['k'], each = call->size['e'], *chosen = call->in[3];
    const float *rows = call->in[0], *scales = call->in[2];
    float *out = call->out;
    for (int64_t at = 0; at < call->size['r'] * each; at++) {
        out[at] = 0;
        if (chosen[at] < 0) continue;
        const int8_t *weights = (const int8_t *)call->in[1] + chosen[at] * width;
        Floats sums = repeat(0);
        for (int64_t i = 0; i < width; i += LANES)
            sums = multiply_add(load(rows + at / each * width + i), load_bytes(weights + i), sums);
        out[at] = sum_of(sums) * scales[chosen[at]];
    }
    return NULL;
}

// Rows, weights, their scales, and each row's own choice of outputs, where -1 is none.
const Operator PROJECT_CHOSEN = {
    "ProjectChosen", {{FLOAT, "rk"}, {INT8, "nk"}, {FLOAT, "n"}, {INT64, "re"}}, {FLOAT, "re"},
    check_chosen, project_chosen,
};

static const char *check_masks(Call *call) {
    call->size['w'] = call->size['n'] + call->size['e'];
    return all_within(call->in[2], call->size['r'], 0, call->size['m']) ? NULL : "there is no such mask";
}

static const char *masked_softmax(const Call *call) {
    const int64_t listed = call->size['n'], extras = call->size['e'], *choices = call->in[2];
    for (int64_t row = 0; row < call->size['r']; row++) {
        const float *logits = (const float *)call->in[0] + row * listed;
        const float *mask = (const float *)call->in[1] + choices[row] * listed;
        float *restrict out = (float *)call->out + row * (listed + extras);
        for (int64_t i = 0; i < listed; i++) out[i] = logits[i] + mask[i];
        if (extras) memcpy(out + listed, (const float *)call->in[3] + row * extras, extras * sizeof(float));
        softmax(out, listed + extras);
    }
    return NULL;
}

// Logits, masks to add, each row's mask, and further logits that follow the others.
const Operator SOFTMAX = {
    "MaskedSoftmax", {{FLOAT, "rn"}, {FLOAT, "mn"}, {INT64, "r"}, {FLOAT, "re", .optional = true}},
    {FLOAT, "rw"}, check_masks, masked_softmax,
};

// Whisper's activation, to within two millionths, at half the cost of the error function.
// GELU is the ReLU, less the size of x times the normal distribution's tail beyond that size.
static const char *gelu(const Call *call) {
    const float log_tail[] = {-0.0003383227f, 0.004989749f, -0.03614525f, -0.3185676f, -0.7978128f, (float)-M_LN2};
    const float *from = call->in[0];
    float *to = call->out;
    for (int64_t i = 0, end = call->size['r'] * call->size['k']; i < end; i += LANES) {
        const Floats x = load(from + i), size = lower(higher(x, negated(x)), repeat(6));
        Floats series = repeat(log_tail[0]);
        for (int term = 1; term < 6; term++) series = multiply_add(series, size, repeat(log_tail[term]));
        store(to + i, subtract(higher(x, repeat(0)), multiply(size, exponential(series))));
    }
    return NULL;
}

const Operator GELU = {"Gelu", {{FLOAT, "rk"}}, {FLOAT, "rk"}, check_width, gelu};

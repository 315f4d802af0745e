// Whisper's activation, to within two millionths, at half the cost of the error function.
#include "floats.h"
#include "operator.h"

static const char *check(Call *call) { return call->size['k'] % LANES ? "the rows' width does not fit" : NULL; }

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

const Operator GELU = {"Gelu", {{FLOAT, "rk"}}, {FLOAT, "rk"}, check, gelu};

// What an operator is: typed inputs with symbolic shapes, one output, and two plain functions.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_INPUTS = 7, MOST_AXES = 4 };

// ONNX's numbers for them.
typedef enum { FLOAT = 1, INT8 = 3, INT32 = 6, INT64 = 7, FLOAT16 = 10 } Type;

typedef struct {
    Type type;
    const char *axes;  // A letter each. Axes with the same letter must have the same size.
    bool optional;
} Tensor;

typedef struct {
    const void *in[MOST_INPUTS];
    void *out;
    int64_t size[128];  // By an axis's letter.
} Call;

// Both functions return what is wrong, or NULL.
typedef struct {
    const char *name;
    Tensor in[MOST_INPUTS];
    Tensor out;
    const char *(*check)(Call *);  // What letters cannot say. After it, `run` stays within its tensors.
    const char *(*run)(const Call *);
} Operator;

extern const Operator NORMALIZE, PROJECT, PROJECT_RECTIFIED, PROJECT_CHOSEN, SOFTMAX, STORE, ATTEND, RECUR;
extern const Operator ATTEND_ROUNDED, ATTEND_TOGETHER, GELU;

// Only in the build for AMX: whether we may use the unit, and it gives the same sums as the vectors do.
bool amx_works(void);

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static inline bool all_within(const int64_t *indices, int64_t count, int64_t low, int64_t end) {
    for (int64_t i = 0; i < count; i++)
        if (indices[i] < low || indices[i] >= end) return false;
    return true;
}

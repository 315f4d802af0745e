// Runs one operator without ONNX Runtime, so that an emulator can: driver OPERATOR INPUTS < inputs > output
// Each input is its sizes as 64-bit numbers, and then its elements.
#include <stdio.h>
#include <stdlib.h>

#include "register.c"

int runs_here(void);

static size_t bytes_of(const Tensor *tensor, const Call *call) {
    size_t bytes = tensor->type == INT8 ? 1 : tensor->type == FLOAT16 ? 2 : tensor->type == INT64 ? 8 : 4;
    for (const char *axis = tensor->axes; *axis; axis++) bytes *= call->size[(int)*axis];
    return bytes;
}

int main(int count, char **arguments) {
    const Operator *const *operator = OPERATORS;
    while (strcmp((*operator)->name, arguments[1])) operator++;
    if (!runs_here()) return 2;
    Call call = {0};
    for (int index = 0; index < atoi(arguments[2]); index++) {
        const Tensor *input = &(*operator)->in[index];
        for (const char *axis = input->axes; *axis; axis++)
            if (!fread(&call.size[(int)*axis], sizeof(int64_t), 1, stdin)) return 1;
        const size_t bytes = bytes_of(input, &call);
        if (fread((void *)(call.in[index] = malloc(bytes + 1)), 1, bytes, stdin) != bytes) return 1;
    }
    if ((*operator)->check(&call)) return 1;
    const size_t bytes = bytes_of(&(*operator)->out, &call);
    call.out = malloc(bytes + 1);
    return (bytes && (*operator)->run(&call)) || fwrite(call.out, 1, bytes, stdout) != bytes;
}

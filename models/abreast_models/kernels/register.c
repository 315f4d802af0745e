// Offers the operators to ONNX Runtime, and checks each call's shapes for them.
#include <pthread.h>
#include <string.h>

#include "operator.h"
#include "runtime.h"

#define TRY(call) do { Status *failure = (call); if (failure) return failure; } while (0)

static const Operator *const OPERATORS[] = {
    &NORMALIZE, &PROJECT, &PROJECT_RECTIFIED, &PROJECT_CHOSEN, &SOFTMAX, &STORE, &ATTEND, &RECUR,
    &ATTEND_ROUNDED, &ATTEND_TOGETHER, &GELU,
};
enum { COUNT = sizeof OPERATORS / sizeof *OPERATORS };

static const Api *api;
static CustomOp offered[COUNT];

static const Operator *operator_of(const CustomOp *op) { return OPERATORS[op - offered]; }

static Status *refuse(const char *reason) {
    return reason ? api->create_status(INVALID_ARGUMENT, reason) : NULL;
}

// Notes the sizes of a tensor's axes under their letters, which `known` says are already bound.
static Status *bind_axes(const Value *value, const char *letters, Call *call, bool *known) {
    Shape *shape;
    size_t axes = 0;
    int64_t sizes[MOST_AXES];
    TRY(api->shape_of(value, &shape));
    Status *status = api->count_axes(shape, &axes);
    if (!status)
        status = axes == strlen(letters) ? api->sizes_of(shape, sizes, axes) : refuse("wrong number of axes");
    api->release_shape(shape);
    TRY(status);
    for (size_t axis = 0; axis < axes; axis++) {
        const int letter = letters[axis];
        if (known[letter] && call->size[letter] != sizes[axis]) return refuse("the inputs' shapes disagree");
        known[letter] = true;
        call->size[letter] = sizes[axis];
    }
    return NULL;
}

static Status *compute(const void *kernel, Context *context) {
    const Operator *operator = kernel;
    Call call = {0};
    bool known[128] = {0};
    size_t inputs;
    TRY(api->count_inputs(context, &inputs));
    for (size_t index = 0; index < inputs; index++) {
        const Value *input;
        TRY(api->input(context, index, &input));
        if (!input) continue;
        TRY(bind_axes(input, operator->in[index].axes, &call, known));
        TRY(api->data_of(input, (void **)&call.in[index]));
    }
    TRY(refuse(operator->check(&call)));

    const size_t axes = strlen(operator->out.axes);
    int64_t sizes[MOST_AXES], elements = 1;
    for (size_t axis = 0; axis < axes; axis++)
        elements *= sizes[axis] = call.size[(int)operator->out.axes[axis]];
    Value *output;
    TRY(api->output(context, 0, sizes, axes, &output));
    TRY(api->data_of(output, &call.out));
    return elements ? refuse(operator->run(&call)) : NULL;
}

static const char *name(const CustomOp *op) { return operator_of(op)->name; }
static const char *provider(const CustomOp *op) { return "CPUExecutionProvider"; }
static int input_type(const CustomOp *op, size_t index) { return operator_of(op)->in[index].type; }
static int input_is_optional(const CustomOp *op, size_t index) { return operator_of(op)->in[index].optional; }
static int output_type(const CustomOp *op, size_t index) { return operator_of(op)->out.type; }
static size_t output_count(const CustomOp *op) { return 1; }
static int the_default(const CustomOp *op, size_t index) { return 0; }
static void destroy_kernel(void *kernel) {}

static size_t input_count(const CustomOp *op) {
    size_t count = 0;
    while (count < MOST_INPUTS && operator_of(op)->in[count].axes) count++;
    return count;
}

static Status *create_kernel(const CustomOp *op, const Api *unused, const void *attributes,
                             const void **kernel) {
    *kernel = operator_of(op);
    return NULL;
}

// One domain serves every session, for as long as the process lives.
static Status *shared_domain(Domain **result) {
    static Domain *domain;
    if (!domain) {
        TRY(api->create_domain("abreast.1", result));
        for (int index = 0; index < COUNT; index++) {
            offered[index] = (CustomOp){
                .version = API_VERSION, .name = name, .provider = provider,
                .input_count = input_count, .input_type = input_type, .input_is_optional = input_is_optional,
                .output_count = output_count, .output_type = output_type, .output_is_optional = the_default,
                .input_memory = the_default,
                .create_kernel = create_kernel, .compute = compute, .destroy_kernel = destroy_kernel,
            };
            TRY(api->add_to_domain(*result, &offered[index]));
        }
        domain = *result;
    }
    *result = domain;
    return NULL;
}

EXPORTED Status *RegisterCustomOps(SessionOptions *options, const ApiBase *base) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const Api *table = base->api(API_VERSION);
    if (!table) return NULL;  // Not even an error can be made. A graph that needs the operators will not load.
    Domain *domain;
    pthread_mutex_lock(&lock);
    if (!api) api = table;
    Status *status = shared_domain(&domain);
    pthread_mutex_unlock(&lock);
    return status ? status : api->add_domain(options, domain);
}

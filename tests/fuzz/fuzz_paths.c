/* Given paths and sliced labels, on a ring of matrices of ones, whose value no order changes. */
#include "fuzz.h"

#include <math.h>

enum {
    MAX_OPERANDS = 8,
    MAX_STEPS = 12,
    MAX_LIST = 5
};

/* Values are small, and may be negative or past the end. */
static einloom_list next_list(input *from, int64_t values[MAX_LIST]) {
    int count = next_byte(from) % (MAX_LIST + 1);
    for (int i = 0; i < count; i++)
        values[i] = next_byte(from) % (MAX_OPERANDS + 2) - 1;
    return (einloom_list){count, values};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input from = {data, size};
    static double ones[4] = {1, 1, 1, 1};
    einloom_tensor *matrix, *operands[MAX_OPERANDS], *result = NULL;
    require_ok(einloom_tensor_view(ones, EINLOOM_F64, 2, (int64_t[]){2, 2}, NULL, &matrix));
    int count = 1 + next_byte(&from) % MAX_OPERANDS;
    int64_t labels[MAX_OPERANDS][2], positions[MAX_STEPS][MAX_LIST], sliced[MAX_LIST];
    einloom_list terms[MAX_OPERANDS], path[MAX_STEPS];
    for (int i = 0; i < count; i++) {
        labels[i][0] = i;
        labels[i][1] = (i + 1) % count;
        terms[i] = (einloom_list){2, labels[i]};
        operands[i] = matrix;
    }
    einloom_options options = {.operand_labels = terms, .path = path};
    options.sliced = next_list(&from, sliced);
    options.memory_limit = 16L * next_byte(&from);
    for (; from.size > 0 && options.path_length < MAX_STEPS; options.path_length++)
        path[options.path_length] = next_list(&from, positions[options.path_length]);
    require_clean(einloom_einsum(NULL, count, operands, &result, &options, NULL));
    require(!result || *(double *)einloom_tensor_data(result) == ldexp(1, count));
    einloom_tensor_release(result);
    einloom_tensor_release(matrix);
    return 0;
}

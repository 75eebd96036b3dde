/* Subscripts. The input is a line of text, and then the operands' ranks and extents. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPERANDS = 6,
    MAX_RANK = 5,
    /* A result that repeats labels may be far larger than the operands. */
    MAX_RUN_LENGTH = 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = memchr(data, '\n', size);
    size_t length = end ? (size_t)(end - data) : size;
    char *subscripts = memcpy(allocate((int64_t)length, 1), data, length);
    input rest = {data + length, size - length};
    next_byte(&rest);
    static double one = 1;
    einloom_tensor *operands[MAX_OPERANDS], *result = NULL;
    int count = next_byte(&rest) % MAX_OPERANDS;
    for (int i = 0; i < count; i++) {
        int64_t shape[MAX_RANK], strides[MAX_RANK] = {0};
        int rank = next_byte(&rest) % (MAX_RANK + 1);
        for (int axis = 0; axis < rank; axis++)
            shape[axis] = next_byte(&rest) % 4;
        require_ok(einloom_tensor_view(&one, EINLOOM_F64, rank, shape, strides, &operands[i]));
    }
    einloom_plan *plan = NULL;
    einloom_status status = einloom_plan_create(subscripts, count, operands, NULL, NULL, &plan);
    require_clean(status);
    if (plan)
        require(einloom_plan_explain(plan, NULL, 0) > 0 && einloom_plan_svg(plan, NULL, 0) > 0);
    if (length <= MAX_RUN_LENGTH && !strstr(subscripts, "..."))
        require(einloom_einsum(subscripts, count, operands, &result, NULL, NULL) == status);
    einloom_tensor_release(result);
    einloom_plan_release(plan);
    while (count > 0)
        einloom_tensor_release(operands[--count]);
    free(subscripts);
    return 0;
}

/* Products from plain data. */
#include "operands.h"

#include <string.h>

void parse_operands(const char *text, TAPP_datatype type, operand *operands) {
    for (int role = A; role < ROLE_COUNT; role++) {
        int rank = (int)strcspn(text, ":");
        operand *self = &operands[role];
        *self = (operand){.type = type, .rank = rank};
        int64_t stride = 1;
        for (int i = rank - 1; i >= 0; i--) {
            self->indices[i] = (unsigned char)text[i];
            self->extents[i] = text[rank + 1 + i] - '0';
            self->strides[i] = stride;
            stride *= self->extents[i];
        }
        text += 2 * rank + 1 + (role != D);
    }
}

TAPP_error create_product(const operand *operands, TAPP_prectype precision,
                          TAPP_tensor_product *product) {
    TAPP_handle handle;
    TAPP_tensor_info infos[ROLE_COUNT];
    require_success(TAPP_create_handle(&handle));
    for (int role = A; role < ROLE_COUNT; role++) {
        const operand *self = &operands[role];
        require_success(TAPP_create_tensor_info(&infos[role], self->type, self->rank, self->extents,
                                                self->strides));
    }
    const operand *a = &operands[A], *b = &operands[B], *c = &operands[C], *d = &operands[D];
    TAPP_error error = TAPP_create_tensor_product(
        product, handle, a->op, infos[A], a->indices, b->op, infos[B], b->indices, c->op, infos[C],
        c->indices, d->op, infos[D], d->indices, precision);
    for (int role = A; role < ROLE_COUNT; role++)
        require_success(TAPP_destroy_tensor_info(infos[role]));
    require_success(TAPP_destroy_handle(handle));
    return error;
}

TAPP_error multiply(const operand *operands, TAPP_prectype precision, const void *alpha,
                    const void *a, const void *b, const void *beta, const void *c, void *d) {
    TAPP_tensor_product product;
    TAPP_executor executor;
    TAPP_status status = -1;
    TAPP_error created = create_product(operands, precision, &product);
    require_success(TAPP_create_executor(&executor));
    TAPP_error error = TAPP_execute_product(product, executor, &status, alpha, a, b, beta, c, d);
    require(created == 0 || created == error);
    require_success(TAPP_destroy_status(status));
    require_success(TAPP_destroy_executor(executor));
    require_success(TAPP_destroy_tensor_product(product));
    return error;
}

void require_code(const char *file, int line, TAPP_error actual, TAPP_error expected,
                  const char *const *words) {
    char text[512];
    TAPP_explain_error(actual, sizeof text, text);
    if (actual != expected || TAPP_check_success(actual) != (expected == 0))
        fail_case("%s:%d: error %d instead of %d: %s", file, line, actual, expected, text);
    for (; *words; words++)
        if (!strstr(text, *words))
            fail_case("%s:%d: no \"%s\" in the text: %s", file, line, *words, text);
}

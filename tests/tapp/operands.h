/* The four tensors of a product as plain data, and checks of TAPP's errors. */
#ifndef TESTS_TAPP_OPERANDS_H
#define TESTS_TAPP_OPERANDS_H

#include "support/cases.h"
#include "support/random.h"

#include <tapp.h>

enum {
    A,
    B,
    C,
    D,
    ROLE_COUNT
};

enum {
    MOST_MODES = 80
};

typedef struct {
    TAPP_datatype type;
    TAPP_element_op op;
    int rank;
    int64_t indices[MOST_MODES], extents[MOST_MODES], strides[MOST_MODES];
} operand;

/* Reads "ij:23 j:3 i:2 i:2": for each of the four, its indices and their one-digit extents. All are
 * in C order. */
void parse_operands(const char *text, TAPP_datatype type, operand *operands);

/* The descriptions are destroyed again before it returns. */
TAPP_error create_product(const operand *operands, TAPP_prectype precision,
                          TAPP_tensor_product *product);

/* Creates, executes and destroys, and gives the error of executing. */
TAPP_error multiply(const operand *operands, TAPP_prectype precision, const void *alpha,
                    const void *a, const void *b, const void *beta, const void *c, void *d);

/* The call must give `error`, with a text that holds each of the strings after it. */
#define require_tapp_error(call, error, ...) \
    require_code(__FILE__, __LINE__, call, error, (const char *[]){__VA_ARGS__, NULL})
#define require_success(call) require_tapp_error(call, 0, NULL)

/* The library's own codes, as the manual lists them. */
enum {
    BAD_ARGUMENT = 100,
    TOO_LARGE = 101
};

void require_code(const char *file, int line, TAPP_error actual, TAPP_error expected,
                  const char *const *words);

#endif

/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "support/cases.h"

#include <einloom.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input is used up from its start, and gives zeros once it is empty. */
typedef struct {
    const uint8_t *data;
    size_t size;
} input;

static inline int next_byte(input *from) {
    if (from->size == 0)
        return 0;
    from->size--;
    return *from->data++;
}

/* The path of a file in memory with this content. It is valid until the next call. */
const char *file_holding(const uint8_t *data, size_t size);

/* A refusal must be one that bad input can earn, and must say why. */
void require_clean(einloom_status status);

#endif

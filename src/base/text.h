/* Text built piece by piece in a fixed buffer. As with snprintf, `length` keeps counting what no
 * longer fits, and a buffer with any capacity always ends in a null. */
#ifndef EL_BASE_TEXT_H
#define EL_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *buffer;
    int64_t capacity;
    int64_t length;
} el_text;

__attribute__((format(printf, 2, 3))) void el_text_add(el_text *text, const char *format, ...);

/* The start and length of what lies between surrounding spaces. */
const char *el_text_trim(const char *text, size_t *length);

/* Whether `text` is `name`, but for letter case and surrounding spaces. */
bool el_text_spells(const char *text, const char *name);

#endif

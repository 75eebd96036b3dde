/* Failing with a message, and memory that lasts as long as the process. */
#include "process.h"

#include "progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct block {
    struct block *next;
    max_align_t bytes[];
} block;

/* Keeps every block reachable, so that leak checkers report only the library's objects. */
static block *blocks;

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list values) {
    progress_erase();
    fflush(stdout);
    fputs("einloom: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    complain(format, values);
    va_end(values);
    _Exit(EXIT_FAILURE);
}

void fail_usage(const char *format, ...) {
    va_list values;
    va_start(values, format);
    complain(format, values);
    va_end(values);
    _Exit(EXIT_USAGE);
}

void check(einloom_status status) {
    progress_erase();
    if (status != EINLOOM_OK)
        fail("%s", einloom_last_error());
}

void *allocate(size_t count, size_t size) {
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX;
    block *made = fits ? calloc(1, sizeof *made + bytes) : NULL;
    if (!made)
        fail("out of memory: %.0f bytes are needed", (double)count * (double)size);
    made->next = blocks;
    blocks = made;
    return made->bytes;
}

char *format_text(const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = allocate(size + 1, 1);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

bool has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcasecmp(text + length - tail, suffix) == 0;
}

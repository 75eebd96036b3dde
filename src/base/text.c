/* Appending to text. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void el_text_add(el_text *text, const char *format, ...) {
    size_t room = text->length < text->capacity ? (size_t)(text->capacity - text->length) : 0;
    va_list arguments;
    va_start(arguments, format);
    int added = vsnprintf(room > 0 ? text->buffer + text->length : NULL, room, format, arguments);
    va_end(arguments);
    if (added > 0)
        text->length += added;
}

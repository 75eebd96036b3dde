/* Appending to text. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void el_text_add(el_text *text, const char *format, ...) {
    size_t room = text->length < text->capacity ? (size_t)(text->capacity - text->length) : 0;
    va_list arguments;
    va_start(arguments, format);
    int added = vsnprintf(room > 0 ? text->buffer + text->length : NULL, room, format, arguments);
    va_end(arguments);
    if (added > 0)
        text->length += added;
}

const char *el_text_trim(const char *text, size_t *length) {
    const char *spaces = " \t\r\n";
    text += strspn(text, spaces);
    *length = strlen(text);
    while (*length > 0 && strchr(spaces, text[*length - 1]))
        --*length;
    return text;
}

bool el_text_spells(const char *text, const char *name) {
    size_t length;
    text = el_text_trim(text, &length);
    return length == strlen(name) && strncasecmp(text, name, length) == 0;
}

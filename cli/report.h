/* Reports: their format, and where they go. */
#ifndef EL_CLI_REPORT_H
#define EL_CLI_REPORT_H

#include "arguments.h"
#include "facts.h"

#include <stdbool.h>

typedef enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_SVG
} report_format;

typedef struct {
    report_format format;
    const char *path;
} report;

/* Takes the format from the options, else from the output's suffix, and checks the output. */
report report_prepare(const arguments *given, bool may_be_svg);

void report_text(report self, const char *text);

/* Writes the one that the format asks for, and takes over the value. */
void report_either(report self, const char *text, fact *value);

#endif

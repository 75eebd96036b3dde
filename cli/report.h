/* Reports: their format, and where they go. */
#ifndef EL_CLI_REPORT_H
#define EL_CLI_REPORT_H

#include "arguments.h"

#include <jansson.h>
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

/* Takes over the reference. */
void report_json(report self, json_t *value);

/* Writes the one that the format asks for, and takes over the reference too. */
void report_either(report self, const char *text, json_t *value);

/* JSON has no infinity and no bad UTF-8: these give null for the one, and '?' for the other. */
json_t *json_amount(double amount);
json_t *json_text(const char *text);

#endif

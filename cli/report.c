/* Writes a report to the standard output or to a file. */
#include "report.h"

#include "files.h"
#include "process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

report report_prepare(const arguments *given, bool may_be_svg) {
    const char *path = option_value(given, OPTION_OUTPUT);
    report self = {FORMAT_TEXT, path ? path : "-"};
    unsigned asked = 0;
    if (option_value(given, OPTION_FORMAT))
        asked |= 1U << option_choice(given, OPTION_FORMAT,
                                     may_be_svg ? "text|txt json svg" : "text|txt json");
    asked |= option_value(given, OPTION_JSON) ? 1U << FORMAT_JSON : 0;
    asked |= option_value(given, OPTION_SVG) ? 1U << FORMAT_SVG : 0;
    if (asked & (asked - 1))
        fail_usage("the options ask for more than one format");
    if (asked)
        self.format = __builtin_ctz(asked);
    else if (has_suffix(self.path, ".json"))
        self.format = FORMAT_JSON;
    else if (may_be_svg && has_suffix(self.path, ".svg"))
        self.format = FORMAT_SVG;
    file_check_writable(self.path);
    return self;
}

void report_text(report self, const char *text) {
    file_write(self.path, &(byte_span){(char *)text, strlen(text)}, 1);
}

void report_json(report self, json_t *value) {
    char *text = json_dumps(value, JSON_INDENT(1));
    if (!text)
        fail("out of memory for the report");
    report_text(self, format_text("%s\n", text));
    free(text);
    json_decref(value);
}

void report_either(report self, const char *text, json_t *value) {
    if (self.format == FORMAT_JSON) {
        report_json(self, value);
    } else {
        report_text(self, text);
        json_decref(value);
    }
}

json_t *json_amount(double amount) {
    return isfinite(amount) ? json_real(amount) : json_null();
}

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    if (value)
        return value;
    char *plain = format_text("%s", text);
    for (char *at = plain; *at; at++)
        *at = *at & 0x80 ? '?' : *at;
    return json_string(plain);
}

/* Subscripts as ASCII, as Unicode or as integers. */
#include "notation.h"

#include "cases.h"
#include "random.h"

#include <inttypes.h>
#include <string.h>

typedef enum {
    NAMES_ASCII,
    NAMES_UNICODE,
    NAMES_INTEGER
} alphabet;

static int64_t next_name(alphabet kind, int64_t previous, bool may_skip) {
    /* Latin, Greek, Chinese and mathematical letters: two to four bytes of UTF-8. */
    static const int64_t scripts[] = {0xc0, 0x3b1, 0x4e00, 0x1d400};
    if (kind == NAMES_INTEGER)
        return previous + (random_chance(0.2) ? INT64_C(1) << 33 : random_between(1, 40));
    int64_t name = previous + 1 + (may_skip && random_chance(0.5));
    if (name > 'Z' && name < 'a')
        name += 'a' - 'Z' - 1;
    if (kind == NAMES_UNICODE && random_chance(0.4)) {
        int64_t script = RANDOM_ITEM(scripts);
        return script > name ? script : name;
    }
    return name;
}

/* Names rise with the labels. */
static void choose_names(alphabet kind, int count, int64_t *names) {
    int64_t previous = kind == NAMES_INTEGER ? -1 : 'A' - 1;
    if (kind != NAMES_INTEGER && count <= 12)
        previous += random_between(0, 25);
    for (int label = 0; label < count; label++)
        previous = names[label] = next_name(kind, previous, count <= 12);
}

static einloom_list list_names(const labelled *tensor, const int64_t *names, int first_named_label,
                               bool wants_ellipsis, int64_t *listed) {
    int count = 0;
    for (int axis = 0; axis < tensor->values.rank; axis++) {
        int label = tensor->labels[axis];
        if (label >= first_named_label) {
            listed[count++] = names[label];
        } else if (label == first_named_label - 1) {
            listed[count++] = EINLOOM_ELLIPSIS;
            wants_ellipsis = false;
        }
    }
    if (wants_ellipsis) {
        int place = random_between(0, count);
        memmove(listed + place + 1, listed + place, (size_t)(count++ - place) * sizeof *listed);
        listed[place] = EINLOOM_ELLIPSIS;
    }
    return (einloom_list){count, listed};
}

static char *append(char *end, const char *token) {
    return stpcpy(random_chance(0.1) ? stpcpy(end, " ") : end, token);
}

static char *append_name(char *end, int64_t name) {
    if (name == EINLOOM_ELLIPSIS)
        return append(end, "...");
    int length = 1 + (name >= 0x80) + (name >= 0x800) + (name >= 0x10000);
    char bytes[5] = "";
    for (int i = length - 1; i > 0; i--, name >>= 6)
        bytes[i] = (char)(0x80 | (name & 0x3f));
    bytes[0] = (char)(length == 1 ? name : (0xf00 >> length) | name);
    return append(end, bytes);
}

static void write_text(notation *written, int operand_count, int tensor_count) {
    char *end = written->text;
    for (int i = 0; i < tensor_count; i++) {
        end = append(end, i == 0 ? "" : i < operand_count ? "," : "->");
        for (int64_t place = 0; place < written->lists[i].count; place++)
            end = append_name(end, written->names[i][place]);
    }
    written->subscripts = written->text;
    note("subscripts \"%s\"\n", written->text);
}

static void note_lists(const notation *written, int tensor_count) {
    note("integer labels");
    for (int i = 0; i < tensor_count; i++) {
        note(" [");
        for (int64_t place = 0; place < written->lists[i].count; place++)
            note(" %" PRId64, written->names[i][place]);
        note(" ]");
    }
    note("\n");
}

void write_notation(const formula *f, notation_style style, notation *written) {
    *written = (notation){0};
    alphabet kind = (alphabet)random_between(NAMES_ASCII, NAMES_INTEGER);
    int64_t names[MAX_LABELS];
    choose_names(kind, f->label_count, names);
    int tensor_count = f->term_count + !style.implicit;
    for (int i = 0; i < tensor_count; i++) {
        const labelled *tensor = i < f->term_count ? &f->terms[i].operand : &f->result;
        written->lists[i] =
            list_names(tensor, names, style.first_named_label,
                       style.empty_ellipses && random_chance(0.5), written->names[i]);
    }
    if (kind != NAMES_INTEGER) {
        write_text(written, f->term_count, tensor_count);
        return;
    }
    written->operand_labels = written->lists;
    written->result_labels = style.implicit ? NULL : &written->lists[f->term_count];
    note_lists(written, tensor_count);
}

void give_every_label_an_operand(formula *f) {
    for (int label = 0; label < f->label_count; label++) {
        bool found = false;
        for (int i = 0; i < f->term_count; i++)
            found = found || labelled_has(&f->terms[i].operand, label);
        if (!found)
            formula_add_axis(f, &f->terms[0].operand, label);
    }
}

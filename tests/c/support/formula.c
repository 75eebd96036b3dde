/* Random data for a formula, chosen so that one wrong term always exceeds the tolerance. */
#include "formula.h"

#include "cases.h"
#include "oracle.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Beyond this many terms, the worst rounding error in f32 would hide a whole term. */
    MAX_INEXACT_SUM = 256,
    /* Not a NaN, which arithmetic on a gap could leave unchanged. */
    RESULT_FILLER = 0xa5
};

typedef enum {
    FILL_NEAR_ONE, /* every bit of the mantissa in use, and no term negligible */
    FILL_WHOLE,    /* 1 and 2, so that long sums are exact in any order */
    FILL_UNIT,     /* modulus 1, so that long products stay finite */
    FILL_SPREAD,   /* many magnitudes, to cover a function's branches */
    FILL_WRAPPING, /* any odd integer, so that products wrap but never reach 0 */
} fill;

formula *formula_create(void) {
    formula *f = allocate(1, sizeof *f);
    f->alpha = number_from_integer(1);
    return f;
}

void formula_destroy(formula *f) {
    for (int i = 0; i < f->term_count; i++)
        if (!f->terms[i].is_result)
            array_destroy(&f->terms[i].operand.values);
    if (f->has_addend)
        array_destroy(&f->addend);
    array_destroy(&f->result.values);
    free(f->expected);
    free(f);
}

int formula_add_label(formula *f, int64_t extent) {
    require(f->label_count < MAX_LABELS);
    f->extents[f->label_count] = extent;
    return f->label_count++;
}

void formula_add_axis(const formula *f, labelled *tensor, int label) {
    tensor->labels[tensor->values.rank] = label;
    tensor->values.shape[tensor->values.rank++] = f->extents[label];
}

bool labelled_has(const labelled *tensor, int label) {
    for (int axis = 0; axis < tensor->values.rank; axis++)
        if (tensor->labels[axis] == label)
            return true;
    return false;
}

const array *formula_operand(const formula *f, int position) {
    return f->terms[position].is_result ? &f->result.values : &f->terms[position].operand.values;
}

static double random_part(fill style) {
    double sign = random_chance(0.5) ? 1 : -1;
    if (style == FILL_WHOLE)
        return sign * random_between(1, 2);
    if (style == FILL_SPREAD)
        return sign * exp2(random_real(-6, 3));
    return sign * random_real(0.75, 1.25);
}

static number random_number(einloom_dtype dtype, fill style) {
    if (style == FILL_WRAPPING)
        return number_from_integer((int64_t)(random_bits() | 1));
    if (el_dtype_is_integer(dtype)) {
        int64_t whole = (int64_t)random_part(FILL_WHOLE);
        return number_from_integer(style == FILL_UNIT ? whole / llabs(whole) : whole);
    }
    double real = random_part(style), imag = el_dtype_is_complex(dtype) ? random_part(style) : 0;
    double divisor = style == FILL_UNIT ? hypot(real, imag) : 1;
    return number_from_parts(real / divisor, imag / divisor);
}

/* Whole numbers that every type holds, and whose sums and products are exact in f32. Many arrays
 * have one sign, so that a padding of zeros would win, and some have forbidden states. */
static void fill_tropically(const formula *f, const array *values) {
    bool multiplies = f->semiring == EINLOOM_SEMIRING_MAX_TIMES;
    int most = multiplies && f->term_count > 2 ? 15 : 250;
    int low = random_chance(0.5) ? -most : 1, high = low < 0 && random_chance(0.6) ? -1 : most;
    if (multiplies && f->term_count > 2) {
        low = 0;
        high = most;
    }
    bool forbids = !multiplies && !el_dtype_is_integer(values->dtype) && random_chance(0.4);
    double share = forbids ? random_real(0, 1) : 0;
    number forbidden = number_from_parts(f->fold == EINLOOM_OP_MAX ? -INFINITY : INFINITY, 0);
    for (int64_t i = 0; i < values->count; i++)
        array_set(values, i,
                  random_chance(share) ? forbidden
                                       : number_from_integer(random_between(low, high)));
}

static void fill_array(const formula *f, const array *values, fill style) {
    if (f->semiring != EINLOOM_SEMIRING_PLUS_TIMES) {
        fill_tropically(f, values);
        return;
    }
    for (int64_t i = 0; i < values->count; i++)
        array_set(values, i, random_number(values->dtype, style));
}

static double folded_count(const formula *f) {
    double count = 1;
    for (int label = 0; label < f->label_count; label++)
        if (!labelled_has(&f->result, label))
            count *= (double)f->extents[label];
    return count;
}

/* Whether an operand is rounded on its way to a half type is left open. */
static bool narrows_to_half(const formula *f) {
    einloom_dtype result = f->result.values.dtype;
    for (int i = 0; i < f->term_count; i++)
        if (el_dtype_is_half(result) && formula_operand(f, i)->dtype != result)
            return f->term_count > 1 && !f->elementwise;
    return false;
}

static fill choose_fill(const formula *f) {
    if (el_dtype_is_integer(f->compute))
        return FILL_WRAPPING;
    if (f->fold == EINLOOM_OP_MULTIPLY)
        return FILL_UNIT;
    if (f->elementwise || f->fold != EINLOOM_OP_ADD)
        return FILL_SPREAD;
    return folded_count(f) > MAX_INEXACT_SUM || narrows_to_half(f) ? FILL_WHOLE : FILL_NEAR_ONE;
}

static double count_roundings(const formula *f, fill style) {
    enum {
        PER_TERM = 4,
        PER_FUNCTION = 8,
        PER_COMPLEX_PRODUCT = 3
    };
    double roundings = f->term_count * (f->elementwise ? PER_FUNCTION : PER_TERM) + PER_TERM;
    if (style == FILL_UNIT)
        return roundings + PER_COMPLEX_PRODUCT * folded_count(f);
    return style == FILL_NEAR_ONE ? roundings + folded_count(f) : roundings;
}

static layout choose_layout(const formula *f, layout wildest) {
    return f->all_dense ? LAYOUT_DENSE : (layout)random_between(LAYOUT_DENSE, (int)wildest);
}

static void prepare_input(const formula *f, array *values, fill style) {
    array_allocate(values, choose_layout(f, LAYOUT_ALIASED), NAN_FILLER);
    fill_array(f, values, style);
    bool takes_extreme = f->fold == EINLOOM_OP_MAX || f->fold == EINLOOM_OP_MIN;
    if (takes_extreme && !el_dtype_is_integer(values->dtype) && values->count > 0 &&
        f->alpha.bound != 0 && random_chance(0.3))
        array_set(values, random_between(0, (int)values->count - 1), number_from_parts(NAN, 0));
    buffer_make_read_only(&values->memory);
}

static void prepare_result(formula *f, fill style) {
    array *values = &f->result.values;
    bool is_read = f->beta.bound != 0 && !f->has_addend;
    for (int i = 0; i < f->term_count; i++)
        is_read = is_read || f->terms[i].is_result;
    if (f->has_addend) {
        f->addend = *values;
        prepare_input(f, &f->addend, style);
    }
    array_allocate(values, choose_layout(f, LAYOUT_SCATTERED), RESULT_FILLER);
    if (is_read)
        fill_array(f, values, style);
    else
        for (int64_t i = 0; i < values->count; i++)
            array_set(values, i, (number){.real = NAN, .imag = NAN, .integer = random_bits()});
    array_take_snapshot(values);
}

static void note_labelled(const char *name, const int *labels, const array *values) {
    note("  %s [", name);
    for (int axis = 0; axis < values->rank; axis++)
        note(axis ? " %d" : "%d", labels[axis]);
    note("] ");
    array_note(values);
}

static void note_formula(const formula *f) {
    note("computed in %s, fold %d, alpha %Lg%+Lgi, beta %Lg%+Lgi\n", el_dtype_name(f->compute),
         f->fold, f->alpha.real, f->alpha.imag, f->beta.real, f->beta.imag);
    for (int i = 0; i < f->term_count; i++) {
        const term *t = &f->terms[i];
        note_labelled(t->is_result ? "in place" : "operand", t->operand.labels,
                      formula_operand(f, i));
        note(", function %d, combine %d", t->function, t->combine);
        if (f->elementwise)
            note(", scale %Lg%+Lgi", t->scale.real, t->scale.imag);
        note("\n");
    }
    if (f->has_addend) {
        note_labelled("addend", f->result.labels, &f->addend);
        note("\n");
    }
    note_labelled("result", f->result.labels, &f->result.values);
    note("\n");
}

void formula_prepare(formula *f) {
    fill style = choose_fill(f);
    for (int i = 0; i < f->term_count; i++)
        if (!f->terms[i].is_result)
            prepare_input(f, &f->terms[i].operand.values, style);
    prepare_result(f, style);
    note_formula(f);
    f->roundings = count_roundings(f, style);
    f->expected = oracle_evaluate(f);
}

uint64_t formula_check(const formula *f) {
    oracle_compare(f, &f->result.values);
    uint64_t hash = array_hash(&f->result.values);
    array_restore(&f->result.values);
    return hash;
}

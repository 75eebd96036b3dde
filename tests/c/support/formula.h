/* One description for every operation of the library, with its data and its right answer:
 *
 *     result = alpha * fold(term, combined with term, ...) + beta * addend
 *
 * The fold runs over the labels that the result lacks. A contraction multiplies its terms and folds
 * by adding; a reduction has one term; an elementwise operation folds nothing. In a tropical
 * semiring, the addend too is joined by the fold. */
#ifndef TESTS_FORMULA_H
#define TESTS_FORMULA_H

#include "array.h"

#include <einloom/einsum.h>

enum {
    MAX_TERMS = 6,
    MAX_LABELS = 40
};

/* An array with a label on each axis. An axis of extent 1 is broadcast. */
typedef struct {
    array values;
    int labels[EINLOOM_MAX_RANK];
} labelled;

typedef struct {
    labelled operand;
    einloom_unary_op function;
    einloom_binary_op combine;
    number scale;   /* in elementwise formulas */
    bool is_result; /* the operand is the result's own memory */
} term;

typedef struct {
    int label_count;
    int64_t extents[MAX_LABELS];
    int term_count;
    term terms[MAX_TERMS];
    einloom_binary_op fold;
    einloom_semiring semiring;
    bool elementwise;
    einloom_dtype compute;
    number alpha, beta;
    labelled result;
    bool has_addend; /* else the result is its own addend */
    bool all_dense;

    /* Set by formula_prepare. */
    array addend;
    number *expected;
    double roundings; /* how many may add up in one element */
} formula;

/* An empty formula, with alpha 1 and beta 0. */
formula *formula_create(void);
void formula_destroy(formula *f);

int formula_add_label(formula *f, int64_t extent);
void formula_add_axis(const formula *f, labelled *tensor, int label);
bool labelled_has(const labelled *tensor, int label);
const array *formula_operand(const formula *f, int position);

/* Allocates and fills every array, describes the case and works out the answer. Inputs become
 * read-only, with NaN in their gaps; with beta 0, so is the result filled with NaN. */
void formula_prepare(formula *f);

/* Fails unless the result is right and nothing around it was written. Then puts the result back as
 * it was, and returns a hash of the bits that it had. */
uint64_t formula_check(const formula *f);

#endif

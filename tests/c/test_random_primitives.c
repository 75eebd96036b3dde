/* Random permutations, reductions and elementwise operations through the public interface, against
 * the oracle, on every target. */
#include "support/api.h"
#include "support/binding.h"
#include "support/generate.h"
#include "support/mirror.h"
#include "support/notation.h"

typedef struct {
    const formula *formula;
    binding bound;
    notation written;
    einloom_primitive_options options;
} primitive_call;

typedef einloom_status primitive(const primitive_call *c, einloom_tensor **result);

static einloom_status permute(const primitive_call *c, einloom_tensor **result) {
    const labelled *from = &c->formula->terms[0].operand, *to = &c->formula->result;
    int axis_of_label[MAX_LABELS] = {0}, axes[EINLOOM_MAX_RANK];
    for (int axis = 0; axis < from->values.rank; axis++)
        axis_of_label[from->labels[axis]] = axis;
    for (int axis = 0; axis < to->values.rank; axis++)
        axes[axis] = axis_of_label[to->labels[axis]];
    einloom_primitive_options options = c->options;
    options.operand_labels = options.result_labels = NULL;
    return einloom_permute(c->bound.operands[0], axes, result, &options);
}

static einloom_status reduce(const primitive_call *c, einloom_tensor **result) {
    return einloom_reduce(c->written.subscripts, c->formula->fold, c->bound.operands[0], result,
                          &c->options);
}

static einloom_status elementwise(const primitive_call *c, einloom_tensor **result) {
    einloom_term terms[MAX_TERMS];
    for (int i = 0; i < c->formula->term_count; i++) {
        const term *t = &c->formula->terms[i];
        terms[i] = (einloom_term){t->combine, t->function, c->bound.operands[i],
                                  scalar_argument(&c->bound.scales[i], t->scale, 1)};
    }
    return einloom_elementwise(c->written.subscripts, c->formula->term_count, terms, result,
                               &c->options);
}

static void run_mirrored(primitive_call c, primitive *run, bool is_new) {
    const formula *f = c.formula;
    mirror copies = {c.options.runtime};
    for (int i = 0; i < f->term_count; i++)
        mirror_add_tensor(&copies, c.bound.operands[i], false);
    mirror_add_tensor(&copies, c.bound.result, true);
    mirror_add_scalar(&copies, c.options.alpha, f->result.values.dtype);
    mirror_add_scalar(&copies, c.options.beta, f->result.values.dtype);
    mirror_upload(&copies);
    for (int i = 0; i < f->term_count; i++)
        c.bound.operands[i] = mirror_tensor(&copies, c.bound.operands[i]);
    c.options.alpha = mirror_scalar(&copies, c.options.alpha);
    c.options.beta = mirror_scalar(&copies, c.options.beta);
    einloom_tensor *result = is_new ? NULL : mirror_tensor(&copies, c.bound.result);
    require_ok(run(&c, &result));
    mirror_end(&copies, is_new ? &result : NULL);
    if (is_new)
        check_new_result(f, result);
    else
        formula_check(f);
}

static void check_primitive(formula *f, primitive *run) {
    /* Among the primitives, only elementwise operations conjugate. */
    if (!f->elementwise)
        f->terms[0].function = EINLOOM_OP_IDENTITY;
    give_every_label_an_operand(f);
    primitive_call c = {.formula = f, .bound = bind_formula(f)};
    write_notation(f, (notation_style){0}, &c.written);
    c.options = (einloom_primitive_options){.operand_labels = c.written.operand_labels,
                                            .result_labels = c.written.result_labels,
                                            .dtype = c.bound.dtype};
    /* The functions drawn may all give real values, and the default result would then be real. */
    if (f->elementwise && el_dtype_is_complex(f->result.values.dtype))
        c.options.dtype = f->result.values.dtype;
    c.options.alpha = scalar_argument(&c.bound.alpha, f->alpha, 1);
    c.options.beta = scalar_argument(&c.bound.beta, f->beta, 0);
    bool is_new = random_chance(0.3) && allows_new_result(f);
    machine kind = (machine)random_between(0, MACHINE_COUNT - 1);
    for (int target = 0; target < TARGET_COUNT; target++) {
        size_t mark = note("new result %d, on ", is_new);
        c.options.runtime = target_runtime(target, kind);
        if (c.options.runtime)
            run_mirrored(c, run, is_new);
        truncate_notes(mark);
    }
    unbind_formula(f, &c.bound);
}

static void check_permutation(void) {
    check_primitive(random_permutation_formula(), permute);
}

static void check_reduction(void) {
    check_primitive(random_reduction(), reduce);
}

static void check_elementwise(void) {
    check_primitive(random_elementwise(), elementwise);
}

static void permutations(void **state) {
    for_each_case(600, check_permutation);
}

static void reductions(void **state) {
    for_each_case(600, check_reduction);
}

static void elementwise_operations(void **state) {
    for_each_case(1000, check_elementwise);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(permutations), cmocka_unit_test(reductions),
                                       cmocka_unit_test(elementwise_operations)};
    return RUN_TESTS(tests, argc, argv);
}

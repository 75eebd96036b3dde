/* From formulas to what solvers take. */
#include "problem.h"

#include "cases.h"

#include <inttypes.h>

static void add_strides(el_problem *problem, int slot, const int *labels, const array *values) {
    problem->operation.dtype[slot] = values->dtype;
    for (int axis = 0; axis < values->rank; axis++)
        problem->loops[labels[axis]].stride[slot] += values->strides[axis];
}

el_problem to_problem(const formula *f, el_problem_kind kind) {
    el_problem problem = {.operation = {.kind = kind,
                                        .input_count = f->term_count,
                                        .compute = f->compute,
                                        .semiring = f->semiring},
                          .loop_count = f->label_count};
    for (int label = 0; label < f->label_count; label++)
        problem.loops[label].extent = f->extents[label];
    add_strides(&problem, EL_OUT, f->result.labels, &f->result.values);
    for (int i = 0; i < f->term_count; i++) {
        add_strides(&problem, EL_A + i, f->terms[i].operand.labels, formula_operand(f, i));
        problem.operation.function[EL_A + i] = f->terms[i].function;
        if (f->elementwise && i > 0)
            problem.operation.combine[EL_A + i] = f->terms[i].combine;
    }
    problem.operation.combine[EL_A] = f->fold;
    el_problem_canonicalize(&problem);
    return problem;
}

void note_problem(const el_problem *problem) {
    note("problem of kind %d; extent: strides of the result, A, B, C\n", problem->operation.kind);
    for (int i = 0; i < problem->loop_count; i++) {
        note("  %6" PRId64 ":", problem->loops[i].extent);
        for (int slot = 0; slot <= problem->operation.input_count; slot++)
            note(" %7" PRId64, problem->loops[i].stride[slot]);
        note("\n");
    }
}

static el_scalar to_scalar(number value) {
    return (el_scalar){(double)value.real, (double)value.imag, (int64_t)value.integer};
}

el_run to_run(const formula *f, el_scalar *scales) {
    el_run run = {.data = {[EL_OUT] = f->result.values.data},
                  .alpha = to_scalar(f->alpha),
                  .beta = to_scalar(f->beta),
                  .scale = f->elementwise ? scales : NULL};
    for (int i = 0; i < f->term_count; i++) {
        run.data[EL_A + i] = formula_operand(f, i)->data;
        scales[EL_A + i] = to_scalar(f->terms[i].scale);
    }
    return run;
}

/* Hands a box to the fold kernels, as a table of outputs and a table of terms. */
#include "base/integers.h"
#include "cpu/bodies/bodies.h"

static int64_t table_bytes(const el_box *box) {
    return (el_box_size(box, EL_K) + el_box_size(box, EL_M)) * (int64_t)sizeof(el_offsets);
}

static void prepare(const el_box *box, void *tables) {
    el_offsets *terms = tables;
    int64_t count = el_box_offsets(box, box->first[EL_K], box->first[EL_K + 1], terms);
    el_box_offsets(box, box->first[EL_M], box->first[EL_M + 1], terms + count);
}

static void run(const el_box *box, void *tables, const el_visit *visit) {
    const el_schedule *schedule = box->schedule;
    const el_operation *operation = &schedule->operation;
    bool product = operation->kind == EL_PROBLEM_CONTRACT;
    el_fold fold = {.data = {visit->data[EL_OUT], visit->data[EL_A], visit->data[EL_B]},
                    .length = el_box_size(box, EL_LANE),
                    .terms = tables,
                    .term_count = el_box_size(box, EL_K),
                    .output_count = el_box_size(box, EL_M),
                    .product = product,
                    .b_repeats = el_box_step(box, EL_LANE, EL_B) == 0,
                    .conjugate_a = operation->function[EL_A] == EINLOOM_OP_CONJUGATE,
                    .conjugate_b = operation->function[EL_B] == EINLOOM_OP_CONJUGATE,
                    .op = product ? EINLOOM_OP_ADD : operation->combine[EL_A],
                    .resume = visit->resume,
                    .update = visit->update,
                    .prefetch = visit->prefetch};
    fold.outputs = fold.terms + fold.term_count;
    /* Only a sum can be resumed through beta. */
    if (fold.op != EINLOOM_OP_ADD)
        fold.update.beta = EL_ZERO;
    const el_fold_kernels *kernels = el_schedule_kernels(schedule, operation->compute)->fold;
    (schedule->body == &el_across_body ? kernels->across : kernels->along)(&fold);
}

static double cycles(const el_box *box) {
    const el_schedule *schedule = box->schedule;
    double vectors = (double)el_ceil_div(el_box_size(box, EL_LANE), el_schedule_lanes(schedule));
    double per_vector = el_dtype_is_complex(schedule->operation.compute) ? 2.5 : 1.5;
    double store = schedule->body == &el_across_body ? 12 : 8 + 2 * vectors;
    return (double)el_box_size(box, EL_M) *
           (store + (double)el_box_size(box, EL_K) * (5 + per_vector * vectors));
}

const el_body el_across_body = {"across lanes", table_bytes, cycles, prepare, run};
const el_body el_along_body = {"along lanes", table_bytes, cycles, prepare, run};

/* Jobs of the fold kernel. */
#include "base/integers.h"
#include "gpu/passes.h"

#include <math.h>

enum {
    THREADS = 256,
    WARP = 32,
    /* The kernel has this many terms in flight. */
    UNROLLED = 4
};

static int larger_input(const el_problem *problem) {
    return problem->operation.input_count == 2 &&
                   el_problem_elements(problem, EL_B) > el_problem_elements(problem, EL_A)
               ? EL_B
               : EL_A;
}

static bool runs_along(const el_nest *nest, const el_nest *other, int slot) {
    int at = el_nest_innermost(nest, slot), other_at = el_nest_innermost(other, slot);
    return at >= 0 && (other_at < 0 || el_abs(nest->loops[at].stride[slot]) <
                                           el_abs(other->loops[other_at].stride[slot]));
}

typedef struct {
    el_nest outputs, sums;
    int lanes;
    bool along_sums;
    int64_t parts;
} fold;

/* A load costs a turn of the first cache for each line that a warp's threads touch. */
static double load_slots(const fold *self, int slot) {
    const el_nest *nest = self->along_sums ? &self->sums : &self->outputs;
    if (nest->count == 0 || nest->loops[0].stride[slot] == 0)
        return 4;
    int64_t width = el_min(WARP, self->along_sums ? self->lanes : THREADS / self->lanes);
    int64_t run = el_run_length((el_window){nest, width}, (el_window){nest, 1}, slot);
    return 4 + 2.0 * WARP / (double)run;
}

static el_gpu_work count_work(const el_draft *draft, const el_problem *problem, const fold *self) {
    const el_operation *operation = &problem->operation;
    int rows = THREADS / self->lanes;
    double terms = ceil((double)el_ceil_div(el_nest_size(&self->sums), self->parts) / self->lanes);
    double term_slots = el_gpu_slots(draft->device, operation->compute) + 6 * self->sums.count;
    el_gpu_work work = {.blocks =
                            (double)(el_ceil_div(el_nest_size(&self->outputs), rows) * self->parts),
                        .waits = 1 + ceil(terms / UNROLLED),
                        .blocks_a_unit = 6};
    el_window outputs = {&self->outputs, rows}, sums = {&self->sums, self->lanes * UNROLLED};
    for (int slot = 0; slot <= operation->input_count; slot++) {
        double elements = (double)el_problem_elements(problem, slot);
        work.bytes += el_gpu_traffic(slot == EL_OUT ? elements * (double)self->parts : elements,
                                     operation->dtype[slot], el_run_length(outputs, sums, slot));
        term_slots += slot == EL_OUT ? 0 : load_slots(self, slot);
    }
    work.slots = THREADS * (60 + 8 * self->outputs.count + terms * term_slots);
    return work;
}

bool el_add_fold(el_draft *draft, const el_problem *problem, int lanes, int64_t parts) {
    fold self;
    int large = larger_input(problem);
    el_nests_of_fold(problem, &self.outputs, &self.sums);
    self.lanes = lanes;
    self.parts = parts;
    self.along_sums = lanes > 1 && runs_along(&self.sums, &self.outputs, large);
    /* Where many terms make an output, reading well counts for more than writing well. */
    bool reads_most = el_problem_elements(problem, large) > el_nest_size(&self.outputs);
    el_nest_interleave(&self.outputs, reads_most ? large : EL_OUT, reads_most ? EL_OUT : large,
                       THREADS / lanes, false);
    el_nest_interleave(&self.sums, large, large, lanes, false);
    el_pass_request request = {EL_KERNEL_FOLD, .operation = &problem->operation,
                               .nests = {[EL_ROWS] = &self.outputs, [EL_SUMS] = &self.sums},
                               .parts = parts, .work = count_work(draft, problem, &self)};
    el_pass *pass = el_draft_add(draft, &request);
    if (!pass)
        return false;
    pass->shape.lanes = lanes;
    pass->shape.along_sums[EL_A] = self.along_sums;
    return true;
}

bool el_propose_fold(const el_request *request, el_candidate *candidate, int lanes, bool splits) {
    const el_problem *problem = request->problem;
    int64_t outputs = el_problem_elements(problem, EL_OUT);
    if (lanes > 1 && lanes / 2 >= el_problem_iterations(problem) / outputs)
        return false;
    el_draft draft = el_draft_begin(request, candidate);
    if (!splits)
        return el_add_fold(&draft, problem, lanes, 1);
    el_problem partial;
    int64_t parts = el_split_sums(&draft, (double)el_ceil_div(outputs, THREADS / lanes),
                                  4L * UNROLLED * lanes, &partial);
    return parts > 0 && el_add_fold(&draft, &partial, lanes, parts) &&
           el_add_joining(&draft, parts);
}

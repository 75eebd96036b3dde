/* Runs steps, slice by slice, and reports progress between them. */
#include "plan/execute.h"

#include "base/error.h"
#include "base/integers.h"

/* Reports are paced by the steps' predicted times, so that short runs read no clock. */
static const double SECONDS_BETWEEN_REPORTS = 2e-3;
static const double LEAST_STEP_SECONDS = 5e-8;

static inline char *base_of(const el_execution *self, const el_place *place) {
    static const int32_t one = 1;
    if (place->space == EL_IN_WORKSPACE)
        return self->workspace + place->at;
    if (place->space == EL_IN_OPERAND)
        return self->operands[place->at]->data;
    if (place->space == EL_IN_RESULT)
        return self->results[place->at];
    if (place->space == EL_IN_CONSTANTS)
        return (char *)self->plan->constants.block.data + place->at;
    return place->space == EL_IN_ONE ? (char *)&one : NULL;
}

static inline void *locate(const el_execution *self, const el_place *place) {
    char *data = base_of(self, place);
    for (int i = 0; place->slice_strides && i < self->plan->slicing.loop_count; i++)
        data += self->slice_index[i] * place->slice_strides[i];
    return data;
}

static el_scalar weighted(const el_execution *self, el_scalar alpha) {
    alpha.real *= self->scales.weight;
    alpha.imag *= self->scales.weight;
    return alpha;
}

/* False if the step has nothing to do. */
static inline bool set_factors(el_execution *self, const el_step *step, el_run *run) {
    el_store store = step->store;
    if (store == EL_STORE_PLAIN || store == EL_STORE_SCALED) {
        run->alpha = store == EL_STORE_PLAIN ? EL_ONE : self->factors->alpha;
        run->beta = store == EL_STORE_PLAIN ? EL_ZERO : self->factors->beta;
        return true;
    }
    run->alpha = weighted(self, store == EL_STORE_ADDED ? self->factors->alpha : EL_ONE);
    run->beta = EL_ONE;
    if (store == EL_STORE_ADDED || store == EL_STORE_SUMMED)
        return true;
    einloom_dtype real = el_dtype_real(step->compute);
    run->beta.real = store == EL_STORE_ALIGNED
                         ? el_scales_align(&self->scales, real)
                         : el_scales_normalize(&self->scales, run->data[EL_A], real);
    return run->beta.real != 1;
}

static double step_seconds(const el_step *step) {
    return step->report.seconds + LEAST_STEP_SECONDS;
}

static double run_seconds(const el_execution *self, bool of_constants) {
    double seconds = 0;
    for (el_phase phase = of_constants ? EL_PHASE_CONSTANT : EL_PHASE_ONCE;
         phase < (of_constants ? EL_PHASE_ONCE : EL_PHASES); phase++) {
        for (const el_step *step = self->plan->steps[phase]; step; step = step->next)
            seconds +=
                step_seconds(step) * (phase == EL_PHASE_EACH ? (double)self->slice_count : 1);
    }
    return seconds;
}

static einloom_status report(el_execution *self, el_phase phase) {
    if (self->seconds_in_all == 0)
        self->seconds_in_all = run_seconds(self, phase == EL_PHASE_CONSTANT);
    self->seconds_reported = self->seconds_done;
    if (self->progress.report(self->progress.context, EINLOOM_ACTIVITY_RUN,
                              el_least(1, self->seconds_done / self->seconds_in_all)))
        return EINLOOM_OK;
    return EL_FAIL(EINLOOM_ERROR_CANCELLED, "the run was cancelled");
}

einloom_status el_execute_phase(el_execution *self, el_phase phase) {
    el_run run;
    run.scale = self->factors->scale;
    for (const el_step *step = self->plan->steps[phase]; step; step = step->next) {
        if (self->progress.report &&
            self->seconds_done > self->seconds_reported + SECONDS_BETWEEN_REPORTS)
            EL_TRY(report(self, phase));
        self->seconds_done += step_seconds(step);
        for (int slot = 0; slot < EL_SLOTS; slot++)
            run.data[slot] = locate(self, &step->places[slot]);
        run.workspace = self->workspace + step->scratch;
        run.packed =
            step->packed < 0 ? NULL : (char *)self->plan->constants.block.data + step->packed;
        run.only_packs = step->only_packs;
        if (set_factors(self, step, &run))
            EL_TRY(step->solver->run(step->state, &run));
    }
    return EINLOOM_OK;
}

static einloom_status execute_slices(el_execution *self, einloom_range slices) {
    const einloom_plan *plan = self->plan;
    int64_t step = el_max(1, slices.step), index[EL_MAX_SLICED] = {0};
    self->slice_count = (slices.stop - slices.start - 1) / step + 1;
    self->slice_index = index;
    einloom_status status = el_execute_phase(self, EL_PHASE_ONCE);
    el_exponent common = self->scales.slice;
    for (int64_t k = 0; k < self->slice_count && status == EINLOOM_OK; k++) {
        int64_t rest = slices.start + k * step;
        for (int i = plan->slicing.loop_count - 1; i >= 0; i--) {
            index[i] = rest % plan->slicing.extents[i];
            rest /= plan->slicing.extents[i];
        }
        self->scales.slice = common;
        status = el_execute_phase(self, EL_PHASE_EACH);
    }
    self->slice_index = NULL;
    EL_TRY(status);
    /* A sum in the workspace is itself normalised. */
    self->scales.slice = self->scales.sum;
    status = el_execute_phase(self, EL_PHASE_LAST);
    self->scales.sum = self->scales.slice;
    return status;
}

einloom_status el_execute(el_execution *self, einloom_range slices) {
    self->scales = (el_scales){self->plan->constants.exponent, {.is_zero = true}, 1};
    self->slice_count = 1;
    return self->plan->steps[EL_PHASE_ONCE] ? execute_slices(self, slices)
                                            : el_execute_phase(self, EL_PHASE_EACH);
}

/* Runs steps, slice by slice, and reports progress between them. */
#include "plan/execute.h"

#include "base/error.h"
#include "base/integers.h"

/* Reports are paced by the steps' predicted times, so that short runs read no clock. */
static const double SECONDS_BETWEEN_REPORTS = 2e-3;
static const double LEAST_STEP_SECONDS = 5e-8;

static inline char *base_of(const el_execution *self, const el_place *place) {
    if (place->space == EL_IN_WORKSPACE)
        return self->workspace + place->at;
    if (place->space == EL_IN_OPERAND)
        return self->operands[place->at]->data;
    if (place->space == EL_IN_RESULT)
        return self->results[place->at];
    if (place->space == EL_IN_CONSTANTS)
        return (char *)self->plan->constants.block.data + place->at;
    if (place->space == EL_NOWHERE)
        return NULL;
    return el_address_of_one(self->backend);
}

static inline void *locate(const el_execution *self, const el_place *place) {
    char *data = base_of(self, place);
    for (int i = 0; place->slice_strides && i < self->plan->slicing.loop_count; i++)
        data += self->slice_index[i] * place->slice_strides[i];
    return data;
}

/* `step` is the one that the news is for, or NULL. */
static einloom_status announce(el_execution *self, el_scale_event event, const el_step *step) {
    if (!self->plan->options.rescale)
        return EINLOOM_OK;
    einloom_dtype real = step ? el_dtype_real(step->compute) : EINLOOM_F64;
    el_scale_news news = {event, real == EINLOOM_F32, .start = self->plan->constants.exponent};
    const char *extremes =
        step && event == EL_TENSOR_MEASURED ? locate(self, &step->places[EL_A]) : NULL;
    if (self->device_scales)
        return self->backend->keep_scales(self->backend->queue, self->device_scales, news,
                                          extremes);
    if (extremes) {
        news.largest = el_scalar_read(extremes, real).real;
        news.smallest = el_scalar_read(extremes + EL_WORKSPACE_ALIGNMENT, real).real;
    }
    self->scales = el_scales_after(self->scales, news);
    return EINLOOM_OK;
}

static einloom_status run_rescaling(el_execution *self, const el_step *step, el_run *run) {
    EL_TRY(
        announce(self, step->store == EL_STORE_ALIGNED ? EL_SLICE_ENDS : EL_TENSOR_MEASURED, step));
    run->beta = EL_ONE;
    if (self->device_scales)
        run->on_device.weight = &self->device_scales->factor;
    else if (self->scales.factor != 1)
        run->beta.real = self->scales.factor;
    else
        return EINLOOM_OK;
    return step->solver->run(step->state, run);
}

static inline einloom_status run_step(el_execution *self, const el_step *step, el_run *run) {
    el_store store = step->store;
    const el_factors *factors = self->factors;
    bool has_alpha = store == EL_STORE_SCALED || store == EL_STORE_ADDED;
    run->alpha = has_alpha ? factors->alpha : EL_ONE;
    run->beta = store == EL_STORE_SCALED ? factors->beta : EL_ZERO;
    run->on_device.alpha = has_alpha ? factors->device_alpha : NULL;
    run->on_device.beta = store == EL_STORE_SCALED ? factors->device_beta : NULL;
    run->on_device.weight = NULL;
    if (store == EL_STORE_NORMALIZED || store == EL_STORE_ALIGNED)
        return run_rescaling(self, step, run);
    if (store == EL_STORE_ZERO)
        run->alpha = el_semiring_zero(self->plan->options.semiring, step->compute);
    if (store == EL_STORE_NEUTRAL)
        run->alpha = el_semiring_neutral(self->plan->options.semiring, step->compute);
    if (store == EL_STORE_ADDED || store == EL_STORE_SUMMED) {
        run->beta = EL_ONE;
        run->alpha.real *= self->scales.weight;
        run->alpha.imag *= self->scales.weight;
        run->on_device.weight = self->device_scales ? &self->device_scales->weight : NULL;
    }
    return step->solver->run(step->state, run);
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

static einloom_status execute_phase(el_execution *self, el_phase phase) {
    el_run run;
    run.scale = self->factors->scale;
    run.queue = self->backend->queue;
    run.on_device.dtype = self->plan->results[0].dtype;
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
        EL_TRY(run_step(self, step, &run));
    }
    return EINLOOM_OK;
}

/* `index` has room for the slice loops. */
static einloom_status execute_slices(el_execution *self, einloom_range slices, int64_t *index) {
    const einloom_plan *plan = self->plan;
    int64_t step = el_max(1, slices.step);
    self->slice_count = (slices.stop - slices.start - 1) / step + 1;
    EL_TRY(execute_phase(self, EL_PHASE_ONCE));
    EL_TRY(announce(self, EL_SLICES_BEGIN, NULL));
    for (int64_t k = 0; k < self->slice_count; k++) {
        int64_t rest = slices.start + k * step;
        for (int i = plan->slicing.loop_count - 1; i >= 0; i--) {
            index[i] = rest % plan->slicing.extents[i];
            rest /= plan->slicing.extents[i];
        }
        EL_TRY(announce(self, EL_SLICE_BEGINS, NULL));
        EL_TRY(execute_phase(self, EL_PHASE_EACH));
    }
    EL_TRY(announce(self, EL_SLICES_END, NULL));
    return execute_phase(self, EL_PHASE_LAST);
}

static einloom_status execute(el_execution *self, const einloom_range *slices) {
    self->scales.weight = 1;
    self->slice_count = 1;
    EL_TRY(announce(self, EL_RUN_BEGINS, NULL));
    if (!slices || !self->plan->steps[EL_PHASE_ONCE])
        return execute_phase(self, slices ? EL_PHASE_EACH : EL_PHASE_CONSTANT);
    int64_t index[EL_MAX_SLICED] = {0};
    self->slice_index = index;
    einloom_status status = execute_slices(self, *slices, index);
    self->slice_index = NULL;
    return status;
}

einloom_status el_execute(el_execution *self, const einloom_range *slices) {
    el_queue *queue = self->backend->queue;
    if (!queue || !self->plan->options.rescale)
        return execute(self, slices);
    el_block block;
    EL_TRY(el_pool_take_storage(&queue->pool, sizeof self->scales, &block));
    self->device_scales = block.data;
    einloom_status status = execute(self, slices);
    if (status == EINLOOM_OK)
        status = queue->operations->download(queue, &self->scales, block.data, sizeof self->scales);
    el_pool_give(block);
    return status;
}

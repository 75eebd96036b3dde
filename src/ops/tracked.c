/* An einsum becomes its tree's steps, and the primitives become views and arithmetic. The value is
 * then given the result's shape, and scaled and added to as the call asks. */
#include "ops/tracked.h"

#include "base/integers.h"
#include "base/scratch.h"
#include "expr/semiring.h"
#include "ops/apply.h"
#include "ops/arithmetic.h"
#include "ops/walk.h"
#include "plan/cache.h"

#include <einloom/device.h>

typedef struct {
    el_call *call;
    einloom_plan *plan; /* NULL for a primitive or a single step */
    el_scope s;
    el_arena arena;
    el_meaning meaning;
    el_tensor_report one_step[EL_MAX_INPUTS + 1];
    el_walk walk;
    el_factors factors;
    int64_t exponent;
    bool rescales;
} recorder;

static void release_plan(void *plan) {
    einloom_plan_release(plan);
}

/* A record may outlive the caller's plan, so its constants keep it alive. */
static einloom_status list_operands(recorder *self) {
    const einloom_plan *plan = self->plan;
    einloom_tensor **operands;
    EL_TRY_SCRATCH(&self->arena, operands, plan->meaning.expression.operand_count);
    self->walk.operands = operands;
    for (int i = 0; i < plan->meaning.expression.operand_count; i++) {
        const einloom_tensor *kept = einloom_plan_constant(plan, i);
        if (!kept) {
            operands[i] = self->call->operands[plan->roles[i]];
            continue;
        }
        const el_layout *layout = &kept->layout;
        EL_TRY(einloom_tensor_view_on(plan->runtime, kept->data, layout->dtype, layout->rank,
                                      layout->shape, layout->strides, &operands[i]));
        einloom_tensor_adopt(operands[i], release_plan, einloom_plan_retain(self->plan), true);
        if (!el_hold(&self->s, operands[i]))
            return self->s.status;
    }
    return EINLOOM_OK;
}

static einloom_status describe(recorder *self) {
    el_call *call = self->call;
    const einloom_options *options = self->plan ? &self->plan->options : call->options;
    int count = call->operand_count;
    if (!self->plan && !call->terms &&
        (count > 2 || options->sliced.count > 0 || options->path || call->run->slices))
        EL_TRY(el_cached_plan(call, &self->plan));
    if (self->plan) {
        self->walk = (el_walk){&self->plan->meaning, .vertices = self->plan->tensors,
                               .vertex_count = self->plan->tensor_count};
        EL_TRY(list_operands(self));
    } else {
        EL_TRY(el_call_resolve(call, &self->arena, &self->meaning));
        self->one_step[count] = (el_tensor_report){.input_count = count, .inputs = {0, 1}};
        self->walk = (el_walk){&self->meaning, call->operands, self->one_step, count + 1};
    }
    self->walk.options = (el_step_options){options->algo, options->precision, options->semiring,
                                           options->patient_seconds, options->memory_limit};
    self->rescales = options->rescale;
    EL_TRY(el_call_prepare(call, &self->walk.meaning->result, options->semiring, &self->factors));
    return el_check_run(call->run, &self->factors, self->plan ? self->plan->slicing.count : 1,
                        self->rescales);
}

/* Gives the root's tensor the result's axes. */
static einloom_tensor *as_result(recorder *self, einloom_tensor *root) {
    el_view view;
    el_walk_view(&self->walk, el_walk_root(&self->walk), NULL, &view);
    view.background = el_semiring_zero(self->walk.options.semiring, EINLOOM_F64).real;
    return el_embed(&self->s, &view, root);
}

static einloom_tensor *operand_along(recorder *self, int operand, const el_vertex_labels *labels) {
    el_view view;
    el_walk_view(&self->walk, operand, labels, &view);
    return el_take_view(&self->s, &view, self->walk.operands[operand]);
}

static einloom_tensor *record_elementwise(recorder *self) {
    el_scope *s = &self->s;
    const el_meaning *meaning = self->walk.meaning;
    einloom_dtype dtype = el_dtype_compute(meaning->result.dtype);
    el_vertex_labels labels;
    el_walk_labels(&self->walk, el_walk_root(&self->walk), &labels);
    einloom_tensor *value = NULL;
    for (int i = 0; i < self->call->operand_count; i++) {
        const einloom_term *term = &self->call->terms[i];
        einloom_tensor *x = el_cast(s, operand_along(self, i, &labels), meaning->compute);
        if (term->function != EINLOOM_OP_IDENTITY || self->call->operand_count == 1)
            x = el_unary(s, term->function, x);
        x = el_scale_by(s, el_cast(s, x, dtype), self->factors.scale[EL_A + i]);
        value = i == 0 ? x : el_binary(s, term->combine, value, x);
    }
    return as_result(self, value);
}

static einloom_tensor *record_reduction(recorder *self) {
    el_vertex_labels own, kept, order = {0};
    el_walk_labels(&self->walk, 0, &own);
    el_walk_labels(&self->walk, el_walk_root(&self->walk), &kept);
    int64_t shape[EINLOOM_MAX_RANK + 1] = {1};
    for (int axis = 0; axis < own.rank; axis++) {
        const el_label *label = &self->meaning.expression.labels[own.of[axis]];
        if (!label->in_result) {
            order.of[order.rank++] = own.of[axis];
            shape[0] *= label->extent;
        }
    }
    for (int axis = 0; axis < kept.rank; axis++) {
        order.of[order.rank++] = kept.of[axis];
        shape[axis + 1] = el_walk_extent(&self->walk, kept.of[axis]);
    }
    einloom_tensor *x = el_cast(&self->s, operand_along(self, 0, &order), self->meaning.compute);
    return as_result(self, el_fold_first_axis(&self->s, self->call->fold,
                                              el_reshape(&self->s, x, kept.rank + 1, shape)));
}

static einloom_tensor *record_einsum(recorder *self) {
    el_walk *walk = &self->walk;
    el_scope *s = &self->s;
    if (self->call->options && !self->rescales &&
        el_call_is_view(self->call, walk->meaning, &self->factors)) {
        el_vertex_labels labels;
        el_walk_labels(walk, el_walk_root(walk), &labels);
        return as_result(self, operand_along(self, 0, &labels));
    }
    int64_t given = walk->options.memory_limit;
    int64_t limit = given > 0 ? given : self->call->runtime->backend->memory_bytes / 2;
    double stored = el_walk_bytes(walk);
    if (self->plan &&
        (self->plan->slicing.count > 1 || self->call->run->slices || stored > (double)limit)) {
        walk->options.memory_limit = limit;
        if (!self->rescales)
            return el_recomputed_einsum(s, self->plan, walk, self->call->run);
        el_check(s, EL_FAIL(EINLOOM_ERROR_ARGUMENT,
                            "a rescaled einsum can be differentiated only "
                            "with no slices, and its %.0f bytes of intermediates within the limit",
                            stored));
        return NULL;
    }
    double touched = stored;
    for (int i = 0; i < walk->meaning->expression.operand_count; i++)
        touched += (double)(walk->operands[i]->layout.high - walk->operands[i]->layout.low);
    walk->outgrows_cache = self->plan && 2 * touched > (double)s->runtime->backend->cache_bytes;
    walk->options.memory_limit = given > 0 ? el_max(1, given - (int64_t)stored) : 0;
    einloom_tensor **values = el_alloc_zeroed(walk->vertex_count, sizeof *values), *root = NULL;
    if (!values) {
        el_check(s, EINLOOM_ERROR_OUT_OF_MEMORY);
    } else {
        el_check(s, el_walk_evaluate(walk, s->runtime, walk->vertex_count, false, values,
                                     self->rescales ? &self->exponent : NULL));
        root = el_hold(s, einloom_tensor_retain(values[el_walk_root(walk)]));
        el_release_all(walk->vertex_count, values);
    }
    el_free(values);
    return as_result(self, root);
}

/* With no elements to read, the value is a constant. */
static einloom_tensor *evaluate_plainly(recorder *self) {
    el_call plain = *self->call;
    plain.run = &(einloom_run_options){.exponent = &self->exponent};
    einloom_tensor *value = NULL;
    el_check(&self->s,
             self->plan ? el_plan_run(self->plan, &plain, &value) : el_call_run(&plain, &value));
    return el_hold(&self->s, value);
}

static einloom_tensor *times_factor(recorder *self, einloom_tensor *x, el_scalar factor,
                                    const void *on_device) {
    el_scope *s = &self->s;
    if (!on_device)
        return el_scale_by(s, x, factor);
    einloom_tensor *view = NULL;
    el_check(s, einloom_tensor_view_on(s->runtime, (void *)on_device,
                                       self->walk.meaning->result.dtype, 0, NULL, NULL, &view));
    return el_multiply(s, x, el_copy(s, el_hold(s, view)));
}

static einloom_tensor *record(recorder *self) {
    el_scope *s = &self->s;
    const el_factors *factors = &self->factors;
    bool is_empty = false;
    for (int i = 0; i < self->walk.meaning->expression.operand_count; i++)
        is_empty |= self->walk.operands[i]->layout.elements == 0;
    einloom_tensor *value;
    if (is_empty)
        value = evaluate_plainly(self);
    else if (self->call->terms)
        value = record_elementwise(self);
    else
        value = self->call->fold == EINLOOM_OP_ADD ? record_einsum(self) : record_reduction(self);
    value = times_factor(self, value, factors->alpha, factors->device_alpha);
    if (self->call->run->addend && !el_scalar_is(factors->beta, 0))
        value = el_add(
            s, value,
            times_factor(self, self->call->run->addend, factors->beta, factors->device_beta));
    return el_cast(s, value, self->walk.meaning->result.dtype);
}

static bool is_tracked(const el_call *call) {
    bool tracked = el_is_tracked(call->run->addend);
    for (int i = 0; i < call->operand_count; i++)
        tracked |= el_is_tracked(call->operands[i]);
    return tracked;
}

einloom_status el_call_record(el_call *call, const einloom_plan *plan, einloom_tensor **result) {
    if (!result)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the pointer to the result is NULL");
    if (!plan)
        EL_TRY(el_call_accept(call));
    if (el_is_tracked(*result))
        return EL_FAIL(EINLOOM_ERROR_STATE,
                       "the given result is tracked, so it can't be written to");
    if (!is_tracked(call))
        return plan ? el_plan_run(plan, call, result) : el_call_run(call, result);
    if (*result)
        return EL_FAIL(
            EINLOOM_ERROR_ARGUMENT,
            "an operand is tracked, so the result must be a new tensor, not a given one");
    einloom_tape *tape;
    EL_TRY(el_innermost_tape(call->operand_count, call->operands, &tape));
    recorder self = {call, einloom_plan_retain((einloom_plan *)plan), .s = {call->runtime}};
    einloom_tensor *value = el_check(&self.s, describe(&self)) ? record(&self) : NULL;
    einloom_status status = el_scope_give(&self.s, value, result);
    if (status == EINLOOM_OK && call->run->exponent)
        *call->run->exponent = self.exponent;
    einloom_plan_release(self.plan);
    el_arena_free(&self.arena);
    return status;
}

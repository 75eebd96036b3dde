/* The backward pass. Records wait in a heap, the latest first, so each is visited once, after all
 * that depend on it, and no other is touched. */
#include "base/options.h"
#include "base/scratch.h"
#include "ops/apply.h"

typedef struct {
    einloom_tape *tape;
    einloom_backward asked;
    el_arena arena;
    el_record **heap; /* holds references */
    int64_t count, capacity;
    const el_tracking **inputs;
} sweeper;

static einloom_status push(sweeper *self, el_record *record) {
    if (self->count == self->capacity) {
        el_record **larger;
        EL_TRY_SCRATCH(&self->arena, larger, 2 * self->capacity + 16);
        for (int64_t i = 0; i < self->count; i++)
            larger[i] = self->heap[i];
        self->heap = larger;
        self->capacity = 2 * self->capacity + 16;
    }
    int64_t at = self->count++;
    for (; at > 0 && self->heap[(at - 1) / 2]->number < record->number; at = (at - 1) / 2)
        self->heap[at] = self->heap[(at - 1) / 2];
    self->heap[at] = record;
    record->is_waiting = true;
    el_reference_add(&record->references);
    return EINLOOM_OK;
}

static el_record *pop(sweeper *self) {
    el_record **heap = self->heap, *top = heap[0], *last = heap[--self->count];
    int64_t at = 0;
    for (int64_t child = 1; child < self->count; at = child, child = 2 * at + 1) {
        child += child + 1 < self->count && heap[child + 1]->number > heap[child]->number;
        if (heap[child]->number < last->number)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    top->is_waiting = false;
    return top;
}

static void add_cotangent(sweeper *self, el_scope *s, el_edge edge, einloom_tensor *cotangent) {
    if (!cotangent || !edge.record ||
        (!edge.record->is_waiting && !el_check(s, push(self, edge.record))))
        return;
    einloom_tensor **sum = &edge.record->cotangents[edge.output], *before = *sum;
    *sum = einloom_tensor_retain(el_add(s, before, cotangent));
    einloom_tensor_release(before);
}

static einloom_status visit(sweeper *self, el_record *record, el_arena *arena) {
    EL_TRY(el_record_check(record));
    const el_use *use = record->use;
    if (!use)
        return EINLOOM_OK;
    int count = record->input_count;
    bool *wanted;
    einloom_tensor **gradients;
    EL_TRY_SCRATCH(arena, wanted, count);
    EL_TRY_SCRATCH(arena, gradients, count);
    for (int i = 0; i < count; i++) {
        wanted[i] = record->sources[i].record != NULL;
        gradients[i] = NULL;
    }
    einloom_rule_call call = {use->context, use->runtime, count, record->saved,
                              record->saved + count};
    el_scope s = {use->runtime, use->rule.backward(&call, record->cotangents, wanted, gradients)};
    for (int i = 0; i < count; i++) {
        einloom_tensor *gradient = el_hold(&s, gradients[i]);
        if (wanted[i])
            add_cotangent(self, &s, record->sources[i],
                          el_conform(&s, gradient, record->saved[i], "the gradient of input", i));
        s.status = el_scope_end(&s);
    }
    return el_scope_end(&s);
}

/* After a failure it only empties the heap. */
static einloom_status sweep(sweeper *self, einloom_status status) {
    while (self->count > 0) {
        el_record *record = pop(self);
        if (status == EINLOOM_OK) {
            max_align_t buffer[16];
            el_arena arena = el_arena_in(buffer, sizeof buffer);
            status = visit(self, record, &arena);
            el_arena_free(&arena);
        }
        if (status == EINLOOM_OK && !self->asked.keeps_records)
            el_record_spend(record);
        if (!record->is_asked_for)
            el_release_all(record->output_count, record->cotangents);
        el_record_release(record);
    }
    return status;
}

static einloom_status check_loss(const einloom_backward *asked) {
    const el_layout *layout = asked->output_count == 1 ? &asked->outputs[0]->layout : NULL;
    if (!layout)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "a gradient needs one output, not %d",
                       asked->output_count);
    if (layout->elements != 1)
        return EL_FAIL(EINLOOM_ERROR_SHAPE,
                       "a gradient needs a scalar, but the output has shape %s",
                       el_tuple_format(layout->rank, layout->shape).text);
    if (el_dtype_is_complex(layout->dtype))
        return EL_FAIL(EINLOOM_ERROR_TYPE,
                       "a gradient needs a real output, not %s; take its real part or its abs",
                       el_dtype_name(layout->dtype));
    return EINLOOM_OK;
}

static einloom_status seed(sweeper *self) {
    const einloom_backward *asked = &self->asked;
    el_scope s = {self->tape->runtime};
    for (int i = 0; i < asked->output_count && s.status == EINLOOM_OK; i++) {
        einloom_tensor *output = asked->outputs[i];
        einloom_tensor *given =
            asked->cotangents ? asked->cotangents[i] : el_constant_like(&s, output, 1);
        const el_tracking *tracking = NULL, *own = NULL;
        if (!given || !el_check(&s, el_tracking_on(self->tape, output, &tracking)))
            continue;
        /* A cotangent that was made from the outputs counts as its value. */
        for (own = el_tracking_of(given); own && own->tape == self->tape;
             own = el_tracking_of(given))
            given = own->value;
        if (!el_dtype_is_integer(output->layout.dtype))
            given = el_conform(&s, given, output, "cotangent", i);
        if (tracking)
            add_cotangent(self, &s, tracking->source, given);
    }
    return el_scope_end(&s);
}

static einloom_status collect(sweeper *self, einloom_status status, einloom_tensor **found) {
    int count = self->asked.input_count;
    for (int i = 0; i < count; i++) {
        el_edge edge = self->inputs[i]->source;
        found[i] = einloom_tensor_retain(edge.record->cotangents[edge.output]);
    }
    for (int i = 0; i < count; i++) {
        el_record *record = self->inputs[i]->source.record;
        record->is_asked_for = false;
        el_release_all(record->output_count, record->cotangents);
    }
    for (int i = 0; i < count; i++) {
        el_scope s = {self->tape->runtime, status};
        const el_layout *layout = &self->asked.inputs[i]->layout;
        einloom_tensor *gradient = el_hold(&s, found[i]);
        found[i] = NULL;
        gradient = gradient ? el_own_copy(&s, gradient)
                            : el_full(&s, layout->dtype, layout->rank, layout->shape, EL_ZERO);
        status = el_scope_give(&s, gradient, &found[i]);
    }
    return status;
}

static einloom_status run(sweeper *self, einloom_tensor **gradients) {
    int count = self->asked.input_count;
    einloom_tensor **found;
    EL_TRY_SCRATCH(&self->arena, found, count);
    EL_TRY_SCRATCH(&self->arena, self->inputs, count);
    for (int i = 0; i < count; i++) {
        EL_TRY(el_tracking_on(self->tape, self->asked.inputs[i], &self->inputs[i]));
        if (!self->inputs[i])
            return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "input %d is not tracked by this tape", i);
    }
    for (int i = 0; i < count; i++)
        self->inputs[i]->source.record->is_asked_for = true;
    einloom_status status = collect(self, sweep(self, seed(self)), found);
    if (status != EINLOOM_OK)
        el_release_all(count, found);
    for (int i = 0; status == EINLOOM_OK && i < count; i++)
        gradients[i] = found[i];
    return status;
}

static bool is_list(int count, einloom_tensor *const *tensors) {
    bool whole = count == 0 || (count > 0 && tensors);
    for (int i = 0; whole && i < count; i++)
        whole = tensors[i] != NULL;
    return whole;
}

einloom_status einloom_tape_backward_sized(einloom_tape *tape, const einloom_backward *pass,
                                           size_t pass_size, einloom_tensor **gradients) {
    sweeper self = {tape};
    const einloom_backward *asked = &self.asked;
    EL_TRY(el_options_read(&self.asked, sizeof self.asked, pass, pass_size));
    if (!tape || tape->mode != EINLOOM_MODE_REVERSE)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "a backward pass needs a reverse tape");
    if (!is_list(asked->output_count, asked->outputs) ||
        !is_list(asked->input_count, asked->inputs) || (asked->input_count > 0 && !gradients))
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "an output, an input or the gradients are NULL");
    if (!asked->cotangents)
        EL_TRY(check_loss(asked));
    if (pthread_mutex_lock(&tape->passing) != 0)
        return EL_FAIL(EINLOOM_ERROR_STATE, "a rule started a backward pass of its own tape");
    einloom_status status = run(&self, gradients);
    pthread_mutex_unlock(&tape->passing);
    el_arena_free(&self.arena);
    return status;
}

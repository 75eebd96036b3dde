/* Applying a rule. The innermost tape among the inputs takes its tracking off, has the rule applied
 * to what is left, and then tracks the outputs; so the rule is evaluated once, on plain tensors. */
#include "ops/apply.h"

#include "base/options.h"
#include "base/scratch.h"
#include "runtime/runtime.h"

void el_release_all(int count, einloom_tensor **tensors) {
    for (int i = 0; i < count; i++) {
        einloom_tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

einloom_tensor *el_conform(el_scope *s, einloom_tensor *derivative, const einloom_tensor *like,
                           const char *what, int index) {
    if (!derivative || s->status != EINLOOM_OK)
        return NULL;
    const el_layout *given = &derivative->layout, *wanted = &like->layout;
    if (el_layout_same_shape(given, wanted))
        return el_cast(s, derivative, wanted->dtype);
    el_check(s, EL_FAIL(EINLOOM_ERROR_SHAPE, "%s %d has shape %s, but must have %s", what, index,
                        el_tuple_format(given->rank, given->shape).text,
                        el_tuple_format(wanted->rank, wanted->shape).text));
    return NULL;
}

static einloom_status evaluate(const einloom_rule *rule, const einloom_rule_call *call,
                               einloom_tensor **outputs) {
    EL_TRY(rule->evaluate(call, outputs));
    for (int i = 0; i < rule->output_count; i++) {
        if (!outputs[i])
            return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "%s gave no output %d", rule->name, i);
        if (el_is_tracked(outputs[i]))
            return EL_FAIL(EINLOOM_ERROR_STATE,
                           "%s used a tracked tensor that isn't among its inputs", rule->name);
    }
    return EINLOOM_OK;
}

/* One tape's share of an application. */
typedef struct {
    el_use *use;
    einloom_tape *tape;
    einloom_rule_call call;
    einloom_tensor **tangents, **output_tangents;
    el_edge *sources;
} level;

static einloom_status replace_by_tracked(const level *self, einloom_tensor *tangent, el_edge source,
                                         einloom_tensor **output) {
    einloom_tensor *value = *output;
    if (el_dtype_is_integer(value->layout.dtype))
        return EINLOOM_OK;
    EL_TRY(el_track(self->tape, value, tangent, source, output));
    einloom_tensor_release(value);
    return EINLOOM_OK;
}

static einloom_status push_tangents(const level *self, einloom_tensor **outputs) {
    const einloom_rule *rule = &self->use->rule;
    el_scope s = {self->use->runtime};
    bool moves = false;
    for (int i = 0; i < self->call.input_count; i++)
        moves |= self->tangents[i] != NULL;
    if (moves)
        el_check(&s, rule->forward(&self->call, self->tangents, self->output_tangents));
    for (int i = 0; i < rule->output_count; i++) {
        einloom_tensor *tangent = el_hold(&s, self->output_tangents[i]);
        if (!el_dtype_is_integer(outputs[i]->layout.dtype))
            tangent = el_conform(&s, tangent, outputs[i], "the tangent of output", i);
        if (s.status == EINLOOM_OK)
            el_check(&s, replace_by_tracked(self, tangent, (el_edge){0}, &outputs[i]));
    }
    return el_scope_end(&s);
}

static einloom_status record(const level *self, einloom_tensor **outputs) {
    el_record *made;
    EL_TRY(el_record_create(self->tape, self->use, &self->call, self->sources, &made));
    einloom_status status = EINLOOM_OK;
    for (int i = 0; status == EINLOOM_OK && i < made->output_count; i++)
        status = replace_by_tracked(self, NULL, (el_edge){made, i}, &outputs[i]);
    el_record_release(made);
    return status;
}

static einloom_status apply(el_use *use, einloom_rule_call call, einloom_tensor **outputs,
                            el_arena *arena) {
    level self = {use, .call = call};
    einloom_tensor **values;
    EL_TRY(el_innermost_tape(call.input_count, call.inputs, &self.tape));
    EL_TRY_SCRATCH(arena, values, call.input_count);
    EL_TRY_SCRATCH(arena, self.tangents, call.input_count);
    EL_TRY_SCRATCH(arena, self.sources, call.input_count);
    EL_TRY_SCRATCH(arena, self.output_tangents, use->rule.output_count);
    memset(self.output_tangents, 0, (size_t)use->rule.output_count * sizeof *self.output_tangents);
    for (int i = 0; i < call.input_count; i++) {
        einloom_tensor *input = el_current(call.inputs[i]);
        const el_tracking *tracking = el_tracking_of(input);
        bool is_ours = tracking && tracking->tape == self.tape;
        values[i] = is_ours ? tracking->value : input;
        self.tangents[i] = is_ours ? tracking->tangent : NULL;
        self.sources[i] = is_ours ? tracking->source : (el_edge){0};
    }
    self.call.inputs = values;
    if (!self.tape)
        return evaluate(&use->rule, &self.call, outputs);
    bool is_forward = self.tape->mode == EINLOOM_MODE_FORWARD;
    if (is_forward ? !use->rule.forward : !use->rule.backward)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "%s has no rule for %s mode", use->rule.name,
                       is_forward ? "forward" : "reverse");
    EL_TRY(apply(use, self.call, outputs, arena));
    self.call.outputs = outputs;
    return is_forward ? push_tangents(&self, outputs) : record(&self, outputs);
}

/* `outputs` starts as NULLs, and is so again after a failure. */
static einloom_status apply_rule(const einloom_rule *rule, einloom_rule_call call, size_t size,
                                 einloom_tensor **outputs) {
    bool is_plain = true;
    for (int i = 0; i < call.input_count; i++)
        is_plain &= !call.inputs[i]->derivative;
    einloom_status status;
    if (is_plain) {
        status = evaluate(rule, &call, outputs);
        if (rule->release)
            rule->release(call.context);
    } else {
        el_use *use;
        EL_TRY(el_use_create(rule, call.runtime, call.context, size, &use));
        max_align_t buffer[32];
        el_arena arena = el_arena_in(buffer, sizeof buffer);
        call.context = use->context;
        status = apply(use, call, outputs, &arena);
        el_arena_free(&arena);
        el_use_release(use);
    }
    if (status != EINLOOM_OK)
        el_release_all(rule->output_count, outputs);
    return status;
}

einloom_tensor *el_apply(el_scope *s, const einloom_rule *rule, void *context, size_t size,
                         int input_count, einloom_tensor *const *inputs, einloom_tensor **outputs) {
    einloom_tensor *only;
    outputs = outputs ? outputs : &only;
    memset(outputs, 0, (size_t)rule->output_count * sizeof *outputs);
    if (s->status == EINLOOM_OK && !s->runtime)
        el_check(s, el_runtime_borrow_default(&s->runtime));
    if (s->status == EINLOOM_OK)
        el_check(s, apply_rule(rule, (einloom_rule_call){context, s->runtime, input_count, inputs},
                               size, outputs));
    else if (rule->release)
        rule->release(context);
    for (int i = 0; i < rule->output_count; i++)
        outputs[i] = el_hold(s, outputs[i]);
    return s->status == EINLOOM_OK ? outputs[0] : NULL;
}

static einloom_status check_call(const einloom_rule *rule, const einloom_rule_call *call,
                                 einloom_tensor **outputs) {
    if (!rule->evaluate || rule->output_count < 1 || !outputs)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "%s needs a function to evaluate, and an output",
                       rule->name);
    if ((unsigned)rule->needs > EINLOOM_NEEDS_NOTHING)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "%d is nothing that a rule needs", (int)rule->needs);
    if (call->input_count < 0 || (call->input_count > 0 && !call->inputs))
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the inputs are NULL, or their count negative");
    for (int i = 0; i < call->input_count; i++) {
        if (!call->inputs[i])
            return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "input %d of %s is NULL", i, rule->name);
    }
    return EINLOOM_OK;
}

einloom_status einloom_rule_apply_sized(const einloom_rule *rule, size_t rule_size,
                                        const einloom_rule_call *call, einloom_tensor **outputs) {
    if (!rule || !call)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the rule or its call is NULL");
    einloom_rule own;
    el_scope s = {call->runtime, el_options_read(&own, sizeof own, rule, rule_size)};
    own.name = own.name ? own.name : "the custom rule";
    einloom_tensor **made = NULL;
    if (s.status == EINLOOM_OK && el_check(&s, check_call(&own, call, outputs)))
        made = el_alloc(own.output_count, sizeof *made);
    if (!made) {
        if (own.release)
            own.release(call->context);
        return s.status == EINLOOM_OK ? EINLOOM_ERROR_OUT_OF_MEMORY : s.status;
    }
    el_apply(&s, &own, call->context, 0, call->input_count, call->inputs, made);
    for (int i = 0; s.status == EINLOOM_OK && i < own.output_count; i++)
        outputs[i] = einloom_tensor_retain(made[i]);
    el_free(made);
    return el_scope_end(&s);
}

einloom_status einloom_fail(einloom_status status, const char *message) {
    /* The text may be the latest message itself. */
    if (message != einloom_last_error())
        el_set_message("%s", message ? message : "");
    return status;
}

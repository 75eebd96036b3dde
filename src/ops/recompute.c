/* The derivatives of an einsum whose intermediates can't all be kept. The backward sweep needs all
 * of one slice's at once, where the plan needed only a few, so it may slice further labels. */
#include "base/integers.h"
#include "base/scratch.h"
#include "ops/apply.h"
#include "ops/arithmetic.h"
#include "ops/walk.h"
#include "plan/run.h"

#include <math.h>
#include <string.h>

/* The rest of the limit is for the solvers' scratch. */
static const double STORED_SHARE = 0.9;

typedef struct {
    einloom_plan *plan;
    el_step_options options;
    einloom_range slices;
    einloom_progress progress; /* only while it is first evaluated */
} recomputed;

static double count_elements(const el_walk *walk, const el_vertex_labels *labels) {
    double elements = 1;
    for (int axis = 0; axis < labels->rank; axis++)
        elements *= (double)el_walk_extent(walk, labels->of[axis]);
    return elements;
}

/* A cotangent takes the place of its value, but for the two that a step makes. */
double el_walk_bytes(const el_walk *walk) {
    double all = 0, largest = 0;
    for (int vertex = walk->meaning->expression.operand_count; vertex < el_walk_root(walk);
         vertex++) {
        el_vertex_labels labels;
        el_walk_labels(walk, vertex, &labels);
        all += count_elements(walk, &labels);
        largest = el_most(largest, count_elements(walk, &labels));
    }
    return (all + 2 * largest) * el_dtype_size(walk->meaning->compute);
}

/* One derivative's way through the slices. */
typedef struct {
    const recomputed *einsum;
    const einloom_rule_call *call;
    el_walk walk;
    el_arena arena;
    int64_t *fixed, slice;
    int *sliced, planned_count, sliced_count; /* the plan's labels come first */
    einloom_tensor **values, **cotangents;    /* by vertex */
    bool is_plain;             /* no outer tape watches, so sums can be made in place */
    einloom_tensor *unclaimed; /* in a semiring: 1 for the outputs that no slice has won yet */
} slicer;

static void fix(slicer *self, int label) {
    self->sliced[self->sliced_count++] = label;
    self->fixed[label] = 0;
}

/* The label that frees the most for the work that it repeats, or -1. Both arrays are by label. */
static int best_label(const el_walk *walk, double *stored, double *work) {
    const el_expression *expression = &walk->meaning->expression;
    double all_work = 0, best_score = 0;
    memset(stored, 0, (size_t)expression->label_count * sizeof *stored);
    memset(work, 0, (size_t)expression->label_count * sizeof *work);
    for (int vertex = 0; vertex < walk->vertex_count; vertex++) {
        el_vertex_labels labels;
        el_walk_labels(walk, vertex, &labels);
        double elements = count_elements(walk, &labels);
        bool is_stored = vertex >= expression->operand_count && vertex < el_walk_root(walk);
        for (int axis = 0; axis < labels.rank; axis++) {
            stored[labels.of[axis]] += is_stored ? elements : 0;
            work[labels.of[axis]] += elements;
        }
        all_work += elements;
    }
    int best = -1;
    for (int label = 0; label < expression->label_count; label++) {
        double extent = (double)el_walk_extent(walk, label);
        double score =
            stored[label] * (1 - 1 / extent) / (work[label] + (all_work - work[label]) * extent);
        best = score > best_score ? label : best;
        best_score = el_most(score, best_score);
    }
    return best;
}

static einloom_status choose_labels(slicer *self) {
    const einloom_plan *plan = self->einsum->plan;
    const el_expression *expression = &plan->meaning.expression;
    double *stored, *work, limit = (double)self->walk.options.memory_limit;
    EL_TRY_SCRATCH(&self->arena, stored, expression->label_count);
    EL_TRY_SCRATCH(&self->arena, work, expression->label_count);
    for (int64_t i = 0; i < plan->slicing.names.count; i++) {
        int label = el_expression_find(expression, plan->slicing.names.values[i]);
        if (expression->labels[label].extent > 1)
            fix(self, label);
    }
    self->planned_count = self->sliced_count;
    for (int label; el_walk_bytes(&self->walk) > STORED_SHARE * limit &&
                    (label = best_label(&self->walk, stored, work)) >= 0;)
        fix(self, label);
    self->walk.options.memory_limit = (int64_t)el_most(1, limit - el_walk_bytes(&self->walk));
    return EINLOOM_OK;
}

/* It needs ending even if this fails. */
static einloom_status begin(slicer *self, const einloom_rule_call *call, el_scope *s) {
    const recomputed *einsum = call->context;
    const einloom_plan *plan = einsum->plan;
    int labels = plan->meaning.expression.label_count, vertices = plan->tensor_count;
    *self = (slicer){einsum,
                     call,
                     {&plan->meaning, call->inputs, plan->tensors, vertices, einsum->options},
                     .slice = -1,
                     .is_plain = true};
    einloom_tensor **tensors;
    EL_TRY_SCRATCH(&self->arena, self->fixed, labels);
    EL_TRY_SCRATCH(&self->arena, self->sliced, labels);
    EL_TRY_SCRATCH(&self->arena, tensors, 2L * vertices);
    self->values = memset(tensors, 0, 2 * (size_t)vertices * sizeof *tensors);
    self->cotangents = tensors + vertices;
    self->walk.fixed = memset(self->fixed, -1, (size_t)labels * sizeof *self->fixed);
    for (int i = 0; i < call->input_count; i++)
        self->is_plain &= !el_is_tracked(call->inputs[i]);
    const el_layout *result = &plan->meaning.result;
    if (einsum->options.semiring != EINLOOM_SEMIRING_PLUS_TIMES)
        self->unclaimed = el_full(s, plan->meaning.compute, result->rank, result->shape, EL_ONE);
    return choose_labels(self);
}

static einloom_status end(slicer *self, el_scope *s) {
    if (self->values)
        el_release_all(2 * self->walk.vertex_count, self->values);
    el_arena_free(&self->arena);
    return el_scope_end(s);
}

/* Moves to the next slice, or gives false. */
static bool advance(slicer *self) {
    const einloom_range *range = &self->einsum->slices;
    for (int i = self->sliced_count - 1; self->slice >= 0 && i >= self->planned_count; i--) {
        int label = self->sliced[i];
        if (++self->fixed[label] < el_walk_extent(&self->walk, label))
            return true;
        self->fixed[label] = 0;
    }
    int64_t step = el_max(1, range->step);
    if (self->slice < 0 ? range->start >= range->stop : range->stop - self->slice <= step)
        return false;
    int64_t rest = self->slice = self->slice < 0 ? range->start : self->slice + step;
    for (int i = self->planned_count - 1; i >= 0; i--) {
        self->fixed[self->sliced[i]] = rest % el_walk_extent(&self->walk, self->sliced[i]);
        rest /= el_walk_extent(&self->walk, self->sliced[i]);
    }
    return true;
}

/* In a semiring an output belongs to the first slice that reaches its value. */
static einloom_tensor *claimed(slicer *self, el_scope *s, einloom_tensor *root,
                               einloom_tensor *change) {
    if (!self->unclaimed)
        return change;
    el_view view;
    el_walk_view(&self->walk, el_walk_root(&self->walk), NULL, &view);
    einloom_tensor *output = self->call->outputs[0],
                   *open = el_take_view(s, &view, self->unclaimed);
    einloom_tensor *rounded = el_cast(s, el_plain(s, root), output->layout.dtype);
    einloom_tensor *wins =
        el_multiply(s, open, el_are_equal(s, rounded, el_take_view(s, &view, el_plain(s, output))));
    el_copy_into(s, open, el_scale(s, wins, -1), EL_ONE);
    return el_multiply(s, change, wins);
}

/* `*total` holds a reference, and starts as zeros. */
static void add_slice(const slicer *self, el_scope *s, const el_view *view, einloom_tensor *part,
                      einloom_tensor **total) {
    if (self->is_plain) {
        el_copy_into(s, el_take_view(s, view, *total), part, EL_ONE);
        return;
    }
    einloom_tensor *before = *total;
    *total = einloom_tensor_retain(el_add(s, before, el_embed(s, view, part)));
    einloom_tensor_release(before);
}

static einloom_status start_total(const slicer *self, const einloom_tensor *like,
                                  einloom_tensor **total) {
    el_scope s = {self->call->runtime};
    einloom_dtype dtype = el_dtype_promote(self->walk.meaning->compute, like->layout.dtype);
    return el_scope_give(&s, el_full(&s, dtype, like->layout.rank, like->layout.shape, EL_ZERO),
                         total);
}

/* Gives the walk operands that carry the tangents, on a tape of its own. */
static einloom_status attach_tangents(slicer *self, el_scope *s, einloom_tensor *const *tangents,
                                      einloom_tape **tape) {
    int count = self->call->input_count;
    einloom_tensor **tensors;
    einloom_tape *outer;
    EL_TRY_SCRATCH(&self->arena, tensors, 2L * count);
    for (int i = 0; i < count; i++) {
        tensors[i] = self->call->inputs[i];
        tensors[count + i] = tangents[i] ? tangents[i] : tensors[i];
    }
    EL_TRY(el_innermost_tape(2 * count, tensors, &outer));
    self->is_plain = !outer;
    EL_TRY(einloom_tape_create(EINLOOM_MODE_FORWARD, outer, s->runtime, tape));
    for (int i = 0; i < count && s->status == EINLOOM_OK; i++) {
        if (tangents[i]) {
            EL_TRY(el_track(*tape, tensors[i], tangents[i], (el_edge){0}, &tensors[i]));
            el_hold(s, tensors[i]);
        }
    }
    self->walk.operands = tensors;
    return EINLOOM_OK;
}

static einloom_status push_slice(slicer *self, einloom_tensor **total) {
    int root = el_walk_root(&self->walk);
    EL_TRY(el_walk_evaluate(&self->walk, self->call->runtime, root + 1, false, self->values, NULL));
    const el_tracking *tracking = el_tracking_of(self->values[root]);
    el_scope s = {self->call->runtime};
    el_view view;
    el_walk_view(&self->walk, root, NULL, &view);
    add_slice(self, &s, &view, claimed(self, &s, tracking->value, tracking->tangent), total);
    el_release_all(1, &self->values[root]);
    return el_scope_end(&s);
}

static einloom_status forward(const einloom_rule_call *call, einloom_tensor *const *tangents,
                              einloom_tensor **results) {
    slicer self;
    el_scope s = {call->runtime};
    einloom_tape *tape = NULL;
    bool ok = el_check(&s, begin(&self, call, &s)) &&
              el_check(&s, attach_tangents(&self, &s, tangents, &tape)) &&
              el_check(&s, start_total(&self, call->outputs[0], results));
    while (ok && advance(&self))
        ok = el_check(&s, push_slice(&self, results));
    einloom_tape_release(tape);
    return end(&self, &s);
}

/* `wanted` is by vertex. */
static einloom_status pull_step(slicer *self, int vertex, const bool *wanted,
                                einloom_tensor **gradients) {
    el_scope s = {self->call->runtime};
    el_pair_step step;
    einloom_tensor *inputs[2], *cotangent = self->cotangents[vertex];
    el_walk_step(&self->walk, vertex, self->values, &step, inputs);
    const int *sources = self->walk.vertices[vertex].inputs;
    for (int i = 0; i < step.input_count; i++) {
        int source = sources[i];
        if (wanted[source] && source >= self->call->input_count) {
            einloom_tensor *gradient = el_step_gradient(&s, &step, inputs, cotangent, i, NULL);
            self->cotangents[source] =
                einloom_tensor_retain(el_cast(&s, gradient, inputs[i]->layout.dtype));
        } else if (wanted[source]) {
            el_view view;
            el_walk_view(&self->walk, source, NULL, &view);
            if (self->is_plain)
                el_step_gradient(&s, &step, inputs, cotangent, i,
                                 el_take_view(&s, &view, gradients[source]));
            else
                add_slice(self, &s, &view, el_step_gradient(&s, &step, inputs, cotangent, i, NULL),
                          &gradients[source]);
        }
    }
    for (int i = 0; i < step.input_count; i++)
        el_release_all(1, &self->values[sources[i]]);
    el_release_all(1, &self->cotangents[vertex]);
    return el_scope_end(&s);
}

static einloom_status pull_slice(slicer *self, einloom_tensor *cotangent, const bool *wanted,
                                 einloom_tensor **gradients) {
    int root = el_walk_root(&self->walk);
    EL_TRY(el_walk_evaluate(&self->walk, self->call->runtime, root + (self->unclaimed != NULL),
                            true, self->values, NULL));
    el_scope s = {self->call->runtime};
    el_view view;
    el_walk_view(&self->walk, root, NULL, &view);
    EL_TRY(el_scope_give(&s,
                         claimed(self, &s, self->values[root], el_take_view(&s, &view, cotangent)),
                         &self->cotangents[root]));
    el_release_all(1, &self->values[root]);
    for (int vertex = root; vertex >= self->call->input_count; vertex--)
        EL_TRY(pull_step(self, vertex, wanted, gradients));
    return EINLOOM_OK;
}

static einloom_status pull(slicer *self, einloom_tensor *cotangent, const bool *wanted_operands,
                           einloom_tensor **gradients) {
    bool *wanted;
    EL_TRY_SCRATCH(&self->arena, wanted, self->walk.vertex_count);
    for (int vertex = 0; vertex < self->walk.vertex_count; vertex++) {
        const el_tensor_report *report = &self->walk.vertices[vertex];
        wanted[vertex] = vertex < self->call->input_count && wanted_operands[vertex];
        if (wanted[vertex])
            EL_TRY(start_total(self, self->call->inputs[vertex], &gradients[vertex]));
        for (int i = 0; i < report->input_count; i++)
            wanted[vertex] |= wanted[report->inputs[i]];
    }
    self->is_plain &= !el_is_tracked(cotangent);
    while (advance(self))
        EL_TRY(pull_slice(self, cotangent, wanted, gradients));
    return EINLOOM_OK;
}

static einloom_status backward(const einloom_rule_call *call, einloom_tensor *const *cotangents,
                               const bool *wanted, einloom_tensor **gradients) {
    slicer self;
    el_scope s = {call->runtime};
    if (el_check(&s, begin(&self, call, &s)))
        el_check(&s, pull(&self, cotangents[0], wanted, gradients));
    return end(&self, &s);
}

static einloom_status evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    const recomputed *einsum = call->context;
    const einloom_plan *plan = einsum->plan;
    einloom_tensor **variables = el_alloc(call->input_count, sizeof *variables);
    if (!variables)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < call->input_count; i++) {
        if (plan->roles[i] >= 0)
            variables[plan->roles[i]] = call->inputs[i];
    }
    einloom_run_options run = {.slices = &einsum->slices, .progress = einsum->progress};
    el_call plain = {NULL, call->input_count - plan->constants.count, variables, .run = &run,
                     .runtime = call->runtime};
    einloom_status status = el_plan_run(plan, &plain, outputs);
    el_free(variables);
    return status;
}

static void release(void *context) {
    einloom_plan_release(((recomputed *)context)->plan);
}

einloom_tensor *el_recomputed_einsum(el_scope *s, einloom_plan *plan, const el_walk *walk,
                                     const einloom_run_options *run) {
    bool is_linear = walk->options.semiring == EINLOOM_SEMIRING_PLUS_TIMES;
    einloom_rule rule = {"einsum", 1,       is_linear ? EINLOOM_NEEDS_INPUTS : EINLOOM_NEEDS_ALL,
                         evaluate, forward, backward,
                         release};
    recomputed einsum = {einloom_plan_retain(plan), walk->options,
                         run->slices ? *run->slices : (einloom_range){0, plan->slicing.count, 1},
                         run->progress};
    return el_apply(s, &rule, &einsum, sizeof einsum, walk->meaning->expression.operand_count,
                    walk->operands, NULL);
}

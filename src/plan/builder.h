/* The state of a plan under construction, shared by the files that add to it. */
#ifndef EL_PLAN_BUILDER_H
#define EL_PLAN_BUILDER_H

#include "plan/plan.h"
#include "plan/workspace.h"

/* A tensor in the graph. Its labels are distinct, and it has only those that it varies along: a
 * diagonal has become one stride, and axes of extent 1 are gone. */
typedef struct {
    el_axes axes;
    int64_t *strides;
    el_axes shown; /* in explain */
    int64_t elements;
    einloom_dtype dtype;
    einloom_unary_op function;
    el_place place;
} el_value;

typedef struct {
    const el_call *call;
    el_meaning meaning;
    einloom_plan *plan;
    el_step **last_link;
    el_arena scratch; /* freed when the plan is done */
    el_workspace_map workspace;
    bool sums_first; /* labels that only one operand has may get a step of their own */
} el_builder;

static inline int64_t el_extent_of(const el_builder *builder, int label) {
    return builder->meaning.expression.labels[label].extent;
}

/* The position of a label among the axes, or -1. */
static inline int el_axes_find(el_axes axes, int label) {
    for (int axis = 0; axis < axes.rank; axis++) {
        if (axes.labels[axis] == label)
            return axis;
    }
    return -1;
}

/* An operand or a result. `axes` must live as long as the plan. */
einloom_status el_value_of_tensor(el_builder *builder, el_axes axes, const el_layout *layout,
                                  el_place place, el_value *value);

/* Adds the steps that compute `out` from `input_count` consecutive values: a contraction of two, a
 * reduction or permutation of one, a scaling if there are none, or the call's elementwise terms. */
einloom_status el_add_steps(el_builder *builder, const el_value *out, const el_value *inputs,
                            int input_count, el_store store);

/* As el_add_steps, into the result, which may have a diagonal. */
einloom_status el_add_final_steps(el_builder *builder, const el_value *inputs, int input_count);

/* Adds the steps that scale the whole result by beta. */
einloom_status el_add_scaling(el_builder *builder);

/* Finds and records the order of the operands, and adds its steps if `with_steps`. */
einloom_status el_add_network(el_builder *builder, const el_value *operands, bool with_steps);

#endif

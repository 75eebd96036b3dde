/* A plan's tree, taken one recorded step at a time, in the index orders that the planner chose. A
 * vertex's tensor has one axis for each label that it varies along. */
#ifndef EL_OPS_WALK_H
#define EL_OPS_WALK_H

#include "ops/step.h"
#include "ops/view.h"
#include "plan/plan.h"

typedef struct {
    const el_meaning *meaning;
    einloom_tensor *const *operands;
    /* The operands first and the root last. Only inputs, and an intermediate's axes, are read. */
    const el_tensor_report *vertices;
    int vertex_count;
    el_step_options options;
    /* By label: its index in this slice, or -1. NULL if there is no slicing. */
    const int64_t *fixed;
    bool outgrows_cache; /* with all its operands and intermediates */
} el_walk;

typedef struct {
    int rank;
    int of[EINLOOM_MAX_RANK];
} el_vertex_labels;

static inline int el_walk_root(const el_walk *walk) {
    return walk->vertex_count - 1;
}

static inline int64_t el_walk_extent(const el_walk *walk, int label) {
    return walk->meaning->expression.labels[label].extent;
}

/* The root's are in the order that the result has in memory. */
void el_walk_labels(const el_walk *walk, int vertex, el_vertex_labels *labels);

/* The view of an operand, or for the root of the result, whose axes are `labels`: by default the
 * vertex's own. It is broadcast along any that the tensor lacks. */
void el_walk_view(const el_walk *walk, int vertex, const el_vertex_labels *labels, el_view *view);

/* The step that makes a vertex from the tensors of its inputs, which it lists in `inputs`. The root
 * has the type that the call computes in. */
void el_walk_step(const el_walk *walk, int vertex, einloom_tensor *const *values,
                  el_pair_step *step, einloom_tensor **inputs);

/* Fills `values`, which is by vertex and starts as NULLs, up to the vertex before `end`. The caller
 * releases them. Unless it `keeps` them, a step's inputs are let go at once. With an `exponent`,
 * each tensor is brought near 1, and its power of two is added to that. */
einloom_status el_walk_evaluate(const el_walk *walk, einloom_runtime *runtime, int end, bool keeps,
                                einloom_tensor **values, int64_t *exponent);

/* recompute.c: the bytes that a backward sweep stores at most, besides operands and gradients. */
double el_walk_bytes(const el_walk *walk);

/* recompute.c: a range of the plan's slices as one operation, which stores only its operands. Its
 * derivatives evaluate each slice again. */
einloom_tensor *el_recomputed_einsum(el_scope *s, einloom_plan *plan, const el_walk *walk,
                                     const einloom_run_options *run);

#endif

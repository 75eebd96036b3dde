/* A plan: an immutable graph of steps in the order that they run. Each step reads and writes
 * places: operands, results, or offsets into a workspace that the plan doesn't own. */
#ifndef EL_PLAN_PLAN_H
#define EL_PLAN_PLAN_H

#include "plan/call.h"

#include <einloom/plan.h>

typedef enum {
    EL_NOWHERE,
    EL_IN_OPERAND,
    EL_IN_RESULT,
    EL_IN_WORKSPACE,
    EL_IN_ONE /* a single I32 element that is 1 */
} el_space;

typedef struct {
    el_space space;
    int64_t at; /* which operand or result; or bytes into the workspace */
} el_place;

/* The alpha and beta that a step runs with. */
typedef enum {
    EL_STORE_PLAIN,  /* 1 and 0 */
    EL_STORE_SCALED, /* the run's */
    EL_STORE_ADDED   /* the run's alpha, and 1 */
} el_store;

/* What only explain reads. */
typedef struct {
    el_axes axes[EL_SLOTS];
    int input_count;
    const char *algorithm;
    const char *role; /* within an algorithm of several steps; else NULL */
    double flops, bytes, seconds;
    int64_t workspace_bytes;
} el_step_report;

typedef struct el_step {
    struct el_step *next;
    const el_solver *solver;
    el_place places[EL_SLOTS];
    int64_t scratch; /* the offset of the solver's own workspace */
    el_store store;
    el_step_report report;
    max_align_t state[];
} el_step;

struct einloom_plan {
    el_references references;
    einloom_runtime *runtime;
    el_arena arena; /* holds all that the plan points to */
    el_expression expression;
    el_layout *operands;
    int result_count;
    el_layout *results;
    el_step *steps;
    /* With room to align a workspace that starts anywhere. */
    int64_t workspace_bytes;
    /* Bit i: operand i may be the very same elements as the result. */
    unsigned in_place;
    einloom_list *path;
    int64_t path_length;
};

/* For a call that has been accepted. */
einloom_status el_plan_build(const el_call *call, einloom_plan **plan);

#endif

/* Carrying out calls. Everything that can fail is done before the result is first written. */
#ifndef EL_PLAN_RUN_H
#define EL_PLAN_RUN_H

#include "plan/plan.h"

/* Accepts a call and runs it: at once if it is very small, else by its cached or a new plan. */
einloom_status el_call_run(el_call *call, einloom_tensor **result);

/* The call's tensors must have the layouts that the plan was made for. */
einloom_status el_plan_run(const einloom_plan *plan, const el_call *call, einloom_tensor **result);

/* Runs a copy or a scaling that no plan has, with no workspace. */
einloom_status el_run_at_once(const el_backend *backend, const el_problem *problem, el_run run);

/* The scalars of a run. */
typedef struct {
    el_scalar alpha, beta;
    el_scalar scale[EL_SLOTS];
} el_factors;

/* Reads the scalars, and checks what a plan can't: the tensors' data, and the run options. */
einloom_status el_call_prepare(const el_call *call, const el_layout *result, el_factors *factors);

/* Whether writing the call's given result could change an operand before it is read. `in_place` is
 * as in a plan. */
bool el_call_result_overlaps(const el_call *call, unsigned in_place);

#endif

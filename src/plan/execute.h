/* Walking a plan's steps. Nothing here allocates. */
#ifndef EL_PLAN_EXECUTE_H
#define EL_PLAN_EXECUTE_H

#include "plan/rescale.h"
#include "plan/run.h"

typedef struct {
    const einloom_plan *plan;
    einloom_tensor *const *operands;
    void *const *results;
    char *workspace;
    const el_factors *factors;
    einloom_progress progress;
    /* The rest starts as zero. */
    el_scales scales;
    const int64_t *slice_index;
    double seconds_done, seconds_reported, seconds_in_all; /* as predicted */
    int64_t slice_count;
} el_execution;

einloom_status el_execute_phase(el_execution *self, el_phase phase);

/* All phases but the constants'. The range isn't empty. */
einloom_status el_execute(el_execution *self, einloom_range slices);

#endif

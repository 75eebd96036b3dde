/* The order in which to run a tree's steps so that the least is stored at once. */
#ifndef EL_PATH_MEMORY_H
#define EL_PATH_MEMORY_H

#include <stdbool.h>

/* When a step runs. A product that a later phase reads is held from then on. */
typedef enum el_phase {
    EL_PHASE_CONSTANT, /* when the plan gets its constants */
    EL_PHASE_ONCE,     /* before the slices */
    EL_PHASE_EACH,     /* for each slice; an unsliced run has no other */
    EL_PHASE_LAST,     /* after the slices */
    EL_PHASES
} el_phase;

/* A tensor in a tree, whose array has children before their parents and the root last. */
typedef struct el_stored {
    int child_count, children[2];
    el_phase phase; /* no earlier than its children's */
    double bytes;   /* 0 if it is the caller's */
    /* Set by el_order_for_memory. */
    bool held;
    double peak; /* of making it, not counting what is held */
} el_stored;

/* Sorts each node's children into the order to make them in. Returns the peak of a run that makes
 * the held nodes, phase by phase and in the array's order, and then the root. */
double el_order_for_memory(el_stored *nodes, int count);

#endif

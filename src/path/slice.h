/* Slicing: fixing some labels to one value at a time, so that the products are smaller and are made
 * many times. */
#ifndef EL_PATH_SLICE_H
#define EL_PATH_SLICE_H

#include "path/path.h"

typedef struct el_sliced_order {
    el_pair *steps;
    int *labels; /* with room for all the network's */
    int label_count;
} el_sliced_order;

/* Over all the slices. Steps that no slice changes count once. */
typedef struct el_order_costs {
    double slices;
    double iterations, unsliced_iterations;
    double time; /* in multiply-adds */
    double peak_bytes;
    double largest; /* the elements of the largest product but the result */
} el_order_costs;

static inline double el_slicing_overhead(const el_order_costs *costs) {
    return costs->iterations > costs->unsliced_iterations
               ? costs->iterations / costs->unsliced_iterations
               : 1;
}

typedef struct el_slicing_goal {
    double peak_bytes; /* may be infinite */
    double most_slices;
    double most_overhead; /* as a factor on the unsliced iterations */
    int element_bytes;
    bool stores_all;  /* each operand is copied, and the last product is stored too */
    bool may_reorder; /* the steps may be changed */
} el_slicing_goal;

/* Adds labels until the peak is within the goal, or nothing more can or may be sliced; the costs
 * tell which. */
einloom_status el_slice(const el_network *network, const el_search *search, el_slicing_goal goal,
                        el_sliced_order *order, el_order_costs *costs);

#endif

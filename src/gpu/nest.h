/* Loops in the order that a flat index will run through them, the fastest first. */
#ifndef EL_GPU_NEST_H
#define EL_GPU_NEST_H

#include "expr/problem.h"

typedef struct {
    int count;
    int64_t guard_limit; /* 0 if no loop was cut */
    el_loop loops[EL_MAX_LOOPS];
} el_nest;

static inline void el_nest_clear(el_nest *nest) {
    nest->count = 0;
    nest->guard_limit = 0;
}

static inline void el_nest_append(el_nest *nest, el_loop loop) {
    nest->loops[nest->count++] = loop;
}

el_loop el_nest_remove(el_nest *nest, int at);
int64_t el_nest_size(const el_nest *nest);

/* The loop with the shortest step through the tensor in `slot`, or -1 if none moves through it. */
int el_nest_innermost(const el_nest *nest, int slot);

/* Orders the loops so that any `window` consecutive indices have neighbours in both tensors. A loop
 * of `first` comes first, and it is cut in two if it would fill the window alone. */
void el_nest_interleave(el_nest *nest, int first, int second, int window, bool may_cut);

/* The problem's output loops and its folded ones. */
void el_nests_of_fold(const el_problem *problem, el_nest *outputs, el_nest *sums);

/* By el_group's numbering. Loops that both inputs have, or neither, are the batch. */
void el_nests_of_product(const el_problem *problem, el_nest *nests);

/* The first `size` indices of a nest. */
typedef struct {
    const el_nest *nest;
    int64_t size;
} el_window;

/* How many neighbouring elements of the tensor in `slot` two windows cover together. */
int64_t el_run_length(el_window first, el_window second, int slot);

#endif

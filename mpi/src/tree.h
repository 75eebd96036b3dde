/* The order of adding up. The slices are cut into parts, which are joined in pairs, then pairs of
 * pairs, and so on, so their number alone fixes the order. Each rank has a run of consecutive
 * parts, and a sum lies with the rank that has its first part. */
#ifndef EL_MPI_TREE_H
#define EL_MPI_TREE_H

#include "sums.h"
#include "team.h"

enum {
    /* A run of parts is covered by at most two whole subtrees of each height. */
    EL_MOST_SUMS = 2 * 63
};

typedef struct {
    int64_t first; /* part */
    einloom_tensor *tensor;
    int64_t exponent;
} el_sum;

typedef struct {
    el_rule rule;
    int64_t parts, bytes;
    einloom_range own;         /* this rank's parts */
    el_sum sums[EL_MOST_SUMS]; /* by rising first part; they own their tensors */
    int sum_count;
} el_tree;

/* One of `pieces` runs of nearly equal length that cover 0 to below `count`, the longer first. */
einloom_range el_share(int64_t count, int64_t pieces, int64_t index);

el_numbers el_numbers_of(const el_tree *tree, const el_sum *sum);

/* Takes over the sum of this rank's next part, and joins the subtrees that it completes. */
void el_tree_add(el_tree *tree, el_sum sum);

/* Leaves the whole in rank 0's only sum. The others are left with none.
 * `spare` holds a chunk, or a whole sum if that is less. */
einloom_status el_tree_gather(el_tree *tree, const el_team *team, void *spare);

#endif

/* Orders the entries of a given path that name more than two tensors, each as a network of its
 * own. A path with no such entry pays nothing for this. */
#ifndef EL_PATH_GROUP_H
#define EL_PATH_GROUP_H

#include "path/tree.h"

/* Starts as zero but for its first three fields. */
typedef struct el_groups {
    const el_network *network;
    const el_search *search;
    el_arena *arena;
    el_graph graph;
    el_tree tree; /* follows the steps, to know the legs of their products */
    /* The latest group as a network. */
    struct el_group_label *renamed; /* by the whole network's labels */
    el_label_list *operands;
    int *labels, *output;
    int64_t *extents;
} el_groups;

/* Appends the member_count - 1 steps that contract `members` to the `step_count` so far. */
einloom_status el_groups_order(el_groups *groups, const int *members, int member_count,
                               el_pair *steps, int step_count);

void el_groups_destroy(el_groups *groups);

#endif

/* The searches that work on whole trees, one a file. */
#ifndef EL_PATH_SEARCH_H
#define EL_PATH_SEARCH_H

#include "path/tree.h"

/* Completes a tree that holds only its operands. The legs of its inner steps are forgotten. */
einloom_status el_search_greedy(el_tree *tree);

/* A search may spend a base, a share per operand and a share of the cost of its best tree so far,
 * but at most `limit`. Effort is counted as in el_exact_effort and never timed, so that orders are
 * reproducible. */
typedef struct el_budget {
    double base, per_operand, per_cost, limit;
} el_budget;

/* Lowers the cost of a whole tree that has only grown, by exact search of its subtrees. */
einloom_status el_search_refine(el_tree *tree, el_budget budget);

#endif

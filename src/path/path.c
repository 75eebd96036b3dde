/* Chooses the search for each method, and how much effort it gets. */
#include "path/path.h"

#include "path/exact.h"
#include "path/search.h"

/* Up to this many operands, exact search takes about as long as the greedy one. */
enum {
    ALWAYS_EXACT_OPERANDS = 7
};

/* Enough for a small network to stay off the heap. */
enum {
    STACK_BYTES = 4096
};

/* A unit of effort takes as long as some 40 multiply-adds of a large step, so the default adds
 * about a twentieth to the arithmetic's time, and a little to the planning of each step. "Optimal"
 * always gets about the effort of the largest exact search. The limits are about a second. */
static const el_budget DEFAULT_BUDGET = {.per_operand = 300, .per_cost = 1.0 / 800, .limit = 2e8};
static const el_budget OPTIMAL_BUDGET = {
    .base = 3e7, .per_operand = 1e4, .per_cost = 0.1, .limit = 4e8};

static void order_left_to_right(int operand_count, el_pair *steps) {
    for (int k = 0; k < operand_count - 1; k++)
        steps[k] = (el_pair){k == 0 ? 0 : operand_count + k - 1, k + 1};
}

static einloom_status order_exactly(const el_graph *graph, el_pair *steps) {
    el_exact exact;
    EL_TRY(el_exact_create(graph, graph->operand_count, &exact));
    el_exact_search(&exact, graph->operands, graph->operand_count, steps);
    return EINLOOM_OK;
}

static einloom_status order_greedily(const el_graph *graph, el_budget refinement, el_pair *steps) {
    el_tree tree;
    einloom_status status = el_tree_create(graph, &tree);
    if (!status)
        status = el_search_greedy(&tree);
    if (!status)
        status = el_search_refine(&tree, refinement);
    if (!status)
        status = el_tree_write(&tree, steps);
    el_tree_destroy(&tree);
    return status;
}

static einloom_status search(const el_graph *graph, einloom_optimize method, el_pair *steps) {
    if (method == EINLOOM_OPTIMIZE_GREEDY)
        return order_greedily(graph, (el_budget){0}, steps);
    bool optimal = method == EINLOOM_OPTIMIZE_OPTIMAL;
    if (graph->operand_count <= (optimal ? EL_EXACT_MAX_INPUTS : ALWAYS_EXACT_OPERANDS))
        return order_exactly(graph, steps);
    return order_greedily(graph, optimal ? OPTIMAL_BUDGET : DEFAULT_BUDGET, steps);
}

einloom_status el_path_find(const el_network *network, einloom_optimize method, el_pair *steps) {
    if ((unsigned)method > EINLOOM_OPTIMIZE_OPTIMAL)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "optimize is %d, which is no einloom_optimize value",
                       (int)method);
    if (method == EINLOOM_OPTIMIZE_LEFT_TO_RIGHT || network->operand_count <= 2) {
        order_left_to_right(network->operand_count, steps);
        return EINLOOM_OK;
    }
    max_align_t buffer[STACK_BYTES / sizeof(max_align_t)];
    el_arena arena = el_arena_in(buffer, sizeof buffer);
    el_graph graph;
    einloom_status status = el_graph_create(network, &arena, &graph);
    if (!status)
        status = search(&graph, method, steps);
    el_arena_free(&arena);
    return status;
}

/* Tree upkeep. A step owns its legs; an operand borrows the graph's. Nothing here recurses, since
 * a tree may be as deep as it has operands. */
#include "path/tree.h"

einloom_status el_tree_create(const el_graph *graph, el_tree *tree) {
    *tree = (el_tree){.graph = graph};
    EL_TRY_SCRATCH(tree->graph->arena, tree->nodes, 2 * graph->operand_count - 1);
    for (int operand = 0; operand < graph->operand_count; operand++)
        tree->nodes[tree->node_count++] = (el_node){.legs = graph->operands[operand]};
    return EINLOOM_OK;
}

static void forget_legs(el_tree *tree, int node) {
    if (el_tree_is_operand(tree, node))
        return;
    el_free(tree->nodes[node].legs.at);
    tree->nodes[node].legs = (el_legs){0};
}

void el_tree_destroy(el_tree *tree) {
    for (int node = 0; node < tree->node_count; node++)
        forget_legs(tree, node);
}

einloom_status el_tree_join(el_tree *tree, int node, el_pair children) {
    el_legs left = tree->nodes[children.left].legs, right = tree->nodes[children.right].legs;
    el_node *step = &tree->nodes[node];
    forget_legs(tree, node);
    step->legs.at = el_alloc(left.rank + right.rank, sizeof(el_leg));
    if (!step->legs.at)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    step->children = children;
    step->cost = el_legs_contract(tree->graph, left, right, &step->legs);
    return EINLOOM_OK;
}

einloom_status el_tree_append(el_tree *tree, el_pair children) {
    int node = tree->node_count++;
    tree->nodes[node] = (el_node){0};
    return el_tree_join(tree, node, children);
}

void el_tree_forget_children(el_tree *tree, int node) {
    forget_legs(tree, tree->nodes[node].children.left);
    forget_legs(tree, tree->nodes[node].children.right);
}

einloom_status el_tree_recall(el_tree *tree) {
    for (int node = tree->graph->operand_count; node < tree->node_count; node++)
        EL_TRY(el_tree_join(tree, node, tree->nodes[node].children));
    return EINLOOM_OK;
}

double el_tree_cost(const el_tree *tree) {
    double cost = 0;
    for (int node = tree->graph->operand_count; node < tree->node_count; node++)
        cost += tree->nodes[node].cost;
    return cost;
}

/* Numbers the steps from the last to the first. A step is numbered when it leaves the stack, which
 * holds it with the place in its parent's pair that waits for that number. */
einloom_status el_tree_write(const el_tree *tree, el_pair *steps) {
    struct visit {
        int node, *id;
    } * stack;
    int operand_count = tree->graph->operand_count;
    EL_TRY_SCRATCH(tree->graph->arena, stack, operand_count);
    int depth = 0, root_id, step = operand_count - 1;
    stack[depth++] = (struct visit){tree->node_count - 1, &root_id};
    while (depth > 0) {
        struct visit visit = stack[--depth];
        if (el_tree_is_operand(tree, visit.node)) {
            *visit.id = visit.node;
            continue;
        }
        *visit.id = operand_count + --step;
        el_pair children = tree->nodes[visit.node].children;
        stack[depth++] = (struct visit){children.left, &steps[step].left};
        stack[depth++] = (struct visit){children.right, &steps[step].right};
    }
    return EINLOOM_OK;
}

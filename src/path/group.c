/* A group's labels are renumbered densely, so its search takes time by its own size and not by the
 * whole network's. */
#include "path/group.h"

#include <string.h>

/* All zero between groups. */
struct el_group_label {
    int name; /* within the group */
    int uses;
};

/* Live tensors never have more legs than the operands had, which bounds every group. */
static einloom_status prepare(el_groups *groups) {
    const el_graph *graph = &groups->graph;
    EL_TRY(el_graph_create(groups->network, groups->arena, &groups->graph));
    EL_TRY(el_tree_create(graph, &groups->tree));
    EL_TRY_SCRATCH(groups->arena, groups->operands, graph->operand_count);
    EL_TRY_SCRATCH(groups->arena, groups->labels, graph->leg_count);
    EL_TRY_SCRATCH(groups->arena, groups->output, graph->label_count);
    EL_TRY_SCRATCH(groups->arena, groups->extents, graph->label_count);
    EL_TRY_SCRATCH(groups->arena, groups->renamed, graph->label_count);
    memset(groups->renamed, 0, (size_t)graph->label_count * sizeof *groups->renamed);
    return EINLOOM_OK;
}

static einloom_status catch_up(el_groups *groups, const el_pair *steps, int step_count) {
    el_tree *tree = &groups->tree;
    for (int k = tree->node_count - groups->graph.operand_count; k < step_count; k++)
        EL_TRY(el_tree_grow(tree, steps[k]));
    return EINLOOM_OK;
}

static el_network describe_operands(el_groups *groups, const int *members, int member_count) {
    el_network group = {
        .operand_count = member_count, .operands = groups->operands, .extents = groups->extents};
    int *next = groups->labels;
    for (int member = 0; member < member_count; member++) {
        el_legs legs = groups->tree.nodes[members[member]].legs;
        groups->operands[member] = (el_label_list){legs.rank, next};
        for (int i = 0; i < legs.rank; i++) {
            struct el_group_label *label = &groups->renamed[legs.at[i].label];
            if (label->uses == 0) {
                label->name = group.label_count++;
                groups->extents[label->name] = groups->network->extents[legs.at[i].label];
            }
            label->uses += legs.at[i].uses;
            *next++ = label->name;
        }
    }
    return group;
}

/* The labels that something outside the group also has. Clears `renamed` on the way. */
static el_label_list describe_output(el_groups *groups, const int *members, int member_count) {
    int count = 0;
    for (int member = 0; member < member_count; member++) {
        el_legs legs = groups->tree.nodes[members[member]].legs;
        for (int i = 0; i < legs.rank; i++) {
            struct el_group_label *label = &groups->renamed[legs.at[i].label];
            if (label->uses > 0 && label->uses < groups->graph.labels[legs.at[i].label].uses)
                groups->output[count++] = label->name;
            *label = (struct el_group_label){0};
        }
    }
    return (el_label_list){count, groups->output};
}

static int id_in_network(int id, const int *members, int member_count, int first_product) {
    return id < member_count ? members[id] : first_product + (id - member_count);
}

einloom_status el_groups_order(el_groups *groups, const int *members, int member_count,
                               el_pair *steps, int step_count) {
    if (!groups->renamed)
        EL_TRY(prepare(groups));
    EL_TRY(catch_up(groups, steps, step_count));
    el_network group = describe_operands(groups, members, member_count);
    group.output = describe_output(groups, members, member_count);
    el_pair *added = steps + step_count;
    EL_TRY(el_path_find(&group, groups->search, added));
    int first_product = groups->tree.node_count;
    for (int k = 0; k < member_count - 1; k++)
        added[k] = (el_pair){id_in_network(added[k].left, members, member_count, first_product),
                             id_in_network(added[k].right, members, member_count, first_product)};
    return EINLOOM_OK;
}

void el_groups_destroy(el_groups *groups) {
    el_tree_destroy(&groups->tree);
}

/* Turns an order of contraction into steps: which labels each intermediate keeps, in what order and
 * type, and where it lives. */
#include "plan/builder.h"

#include "base/error.h"
#include "base/integers.h"
#include "path/path.h"

#include <string.h>

typedef struct {
    el_builder *builder;
    int *holders; /* by label: the values not yet consumed that have it, and the result */
} network;

typedef struct {
    int rank;
    int labels[2 * EINLOOM_MAX_RANK];
} label_order;

static void count_holder(network *self, const el_value *value, int change) {
    for (int axis = 0; axis < value->axes.rank; axis++)
        self->holders[value->axes.labels[axis]] += change;
}

/* Appends the labels of `value` that are still needed and that `skipped` lacks, innermost first. */
static void append_kept(const network *self, const el_value *value, el_axes skipped,
                        label_order *order) {
    uint64_t distances[2 * EINLOOM_MAX_RANK];
    int first = order->rank;
    for (int axis = value->axes.rank - 1; axis >= 0; axis--) {
        int label = value->axes.labels[axis];
        if (self->holders[label] == 0 || el_axes_find(skipped, label) >= 0)
            continue;
        /* A stride of 0 wraps round, and goes outermost. */
        uint64_t distance = (uint64_t)el_abs(value->strides[axis]) - 1;
        int at = order->rank++;
        for (; at > first && distances[at - 1] > distance; at--) {
            distances[at] = distances[at - 1];
            order->labels[at] = order->labels[at - 1];
        }
        distances[at] = distance;
        order->labels[at] = label;
    }
}

/* The index order of a product, innermost first. The larger input's labels keep their order, so
 * that it streams through. The smaller one's go outside them, but inside outer batch labels. */
static void order_product(const network *self, const el_value *inputs, label_order *order) {
    int larger = inputs[1].elements >= inputs[0].elements;
    const el_value *large = &inputs[larger], *small = &inputs[1 - larger];
    label_order own = {.rank = 0};
    append_kept(self, large, (el_axes){0, NULL}, &own);
    int inside = own.rank;
    while (inside > 0 && el_axes_find(small->axes, own.labels[inside - 1]) >= 0)
        inside--;
    if (inside == 0)
        inside = own.rank;
    for (int i = 0; i < inside; i++)
        order->labels[order->rank++] = own.labels[i];
    append_kept(self, small, large->axes, order);
    for (int i = inside; i < own.rank; i++)
        order->labels[order->rank++] = own.labels[i];
}

static einloom_dtype intermediate_type(const network *self, const el_value *inputs, int count) {
    einloom_dtype compute = self->builder->meaning.compute;
    bool complex_input =
        el_dtype_is_complex(inputs[0].dtype) || el_dtype_is_complex(inputs[count - 1].dtype);
    return complex_input ? compute : el_dtype_real(compute);
}

static int64_t bytes_of(const el_value *value) {
    return value->elements * el_dtype_size(value->dtype);
}

static einloom_status make_intermediate(el_builder *builder, const label_order *order,
                                        einloom_dtype dtype, el_value *value) {
    el_axes axes = {order->rank, el_arena_alloc(&builder->plan->arena, order->rank, sizeof(int))};
    int64_t *strides = el_arena_alloc(&builder->scratch, order->rank, sizeof *strides);
    if (!axes.labels || !strides)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    *value = (el_value){axes, strides, axes, .elements = 1, .dtype = dtype};
    int64_t most = (EL_MAX_BYTES - builder->workspace.top) / el_dtype_size(dtype);
    for (int i = 0; i < order->rank; i++) {
        axes.labels[order->rank - 1 - i] = order->labels[i];
        strides[order->rank - 1 - i] = value->elements;
        if (!el_multiply_within(value->elements, el_extent_of(builder, order->labels[i]), most,
                                &value->elements))
            return EL_FAIL(EINLOOM_ERROR_LIMIT,
                           "in this order of contraction, an intermediate of rank %d takes the "
                           "workspace past 2^56 bytes",
                           order->rank);
    }
    value->place =
        (el_place){EL_IN_WORKSPACE, el_workspace_take(&builder->workspace, bytes_of(value))};
    return EINLOOM_OK;
}

/* Consumes one value or two, and gives what remains of them. */
static einloom_status combine(network *self, const el_value *inputs, int count, el_value *out) {
    el_builder *builder = self->builder;
    for (int i = 0; i < count; i++)
        count_holder(self, &inputs[i], -1);
    label_order order = {.rank = 0};
    if (count == 2)
        order_product(self, inputs, &order);
    else
        append_kept(self, inputs, (el_axes){0, NULL}, &order);
    EL_TRY(make_intermediate(builder, &order, intermediate_type(self, inputs, count), out));
    count_holder(self, out, 1);
    EL_TRY(el_add_steps(builder, out, inputs, count, EL_STORE_PLAIN));
    for (int i = 0; i < count; i++) {
        if (inputs[i].place.space == EL_IN_WORKSPACE)
            el_workspace_give(&builder->workspace, inputs[i].place.at, bytes_of(&inputs[i]));
    }
    return EINLOOM_OK;
}

/* A label that only `value` has would be summed again for each index that only `partner` has. */
static bool pays_to_sum_first(const network *self, const el_value *value, const el_value *partner) {
    bool lone = false, repeated = false;
    for (int axis = 0; axis < value->axes.rank; axis++)
        lone |= self->holders[value->axes.labels[axis]] == 1;
    for (int axis = 0; lone && axis < partner->axes.rank; axis++)
        repeated |= el_axes_find(value->axes, partner->axes.labels[axis]) < 0;
    return repeated;
}

static einloom_status sum_lone_labels(network *self, el_value *inputs) {
    for (int i = 0; i < 2 && self->builder->sums_first; i++) {
        el_value whole = inputs[i];
        if (pays_to_sum_first(self, &whole, &inputs[1 - i]))
            EL_TRY(combine(self, &whole, 1, &inputs[i]));
    }
    return EINLOOM_OK;
}

static einloom_status add_tree(el_builder *builder, const el_value *operands,
                               const el_pair *pairs) {
    const el_expression *expression = &builder->meaning.expression;
    int count = expression->operand_count;
    network self = {builder,
                    el_arena_alloc(&builder->scratch, expression->label_count, sizeof(int))};
    el_value *products = el_arena_alloc(&builder->scratch, count - 2, sizeof *products);
    if (!self.holders || !products)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    for (int label = 0; label < expression->label_count; label++)
        self.holders[label] = expression->labels[label].in_result;
    for (int i = 0; i < count; i++)
        count_holder(&self, &operands[i], 1);
    for (int step = 0;; step++) {
        int left = pairs[step].left, right = pairs[step].right;
        el_value inputs[] = {left < count ? operands[left] : products[left - count],
                             right < count ? operands[right] : products[right - count]};
        EL_TRY(sum_lone_labels(&self, inputs));
        if (step == count - 2)
            return el_add_final_steps(builder, inputs, 2);
        EL_TRY(combine(&self, inputs, 2, &products[step]));
    }
}

static einloom_status find_order(el_builder *builder, const el_value *operands, el_pair *pairs) {
    const el_expression *expression = &builder->meaning.expression;
    const einloom_options *options = builder->call->options;
    if (expression->operand_count == 2 && !options->path) {
        pairs[0] = (el_pair){0, 1};
        return EINLOOM_OK;
    }
    el_arena *scratch = &builder->scratch;
    el_label_list *lists = el_arena_alloc(scratch, expression->operand_count, sizeof *lists);
    int64_t *extents = el_arena_alloc(scratch, expression->label_count, sizeof *extents);
    if (!lists || !extents)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < expression->operand_count; i++)
        lists[i] = (el_label_list){operands[i].axes.rank, operands[i].axes.labels};
    for (int label = 0; label < expression->label_count; label++)
        extents[label] = el_extent_of(builder, label);
    el_network problem = {.operand_count = expression->operand_count,
                          .operands = lists,
                          .output = {expression->result.rank, expression->result.labels},
                          .label_count = expression->label_count,
                          .extents = extents};
    if (options->path)
        return el_path_from_positions(&problem, options->path, options->path_length, pairs);
    return el_path_find(&problem, options->optimize, pairs);
}

static einloom_status record_path(einloom_plan *plan, const el_pair *pairs) {
    plan->path_length = plan->expression.operand_count - 1;
    plan->path = el_arena_alloc(&plan->arena, plan->path_length, sizeof *plan->path);
    int64_t *positions = el_arena_alloc(&plan->arena, plan->path_length, 2 * sizeof *positions);
    if (!plan->path || !positions)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    for (int64_t step = 0; step < plan->path_length; step++)
        plan->path[step] = (einloom_list){2, &positions[2 * step]};
    return el_path_to_positions(plan->expression.operand_count, pairs, positions);
}

einloom_status el_add_network(el_builder *builder, const el_value *operands, bool with_steps) {
    int count = builder->call->operand_count;
    el_pair *pairs = el_arena_alloc(&builder->scratch, count - 1, sizeof *pairs);
    if (!pairs)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    EL_TRY(find_order(builder, operands, pairs));
    EL_TRY(record_path(builder->plan, pairs));
    if (!with_steps)
        return EINLOOM_OK;
    return count == 1 ? el_add_final_steps(builder, operands, 1)
                      : add_tree(builder, operands, pairs);
}

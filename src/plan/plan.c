/* A plan's life: building it from a call, and freeing it. */
#include "plan/builder.h"

#include "base/error.h"

#include <inttypes.h>

static einloom_status keep_layouts(el_builder *builder) {
    einloom_plan *plan = builder->plan;
    plan->expression = builder->meaning.expression;
    plan->result_count = 1;
    plan->results = el_arena_copy(&plan->arena, &builder->meaning.result, 1, sizeof(el_layout));
    plan->operands = el_arena_alloc(&plan->arena, builder->call->operand_count, sizeof(el_layout));
    if (!plan->results || !plan->operands)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < builder->call->operand_count; i++) {
        const einloom_tensor *operand = builder->call->operands[i];
        el_layout *layout = &plan->operands[i];
        *layout = operand->layout;
        layout->shape = el_arena_copy(&plan->arena, operand->shape_and_strides, layout->rank,
                                      2 * sizeof(int64_t));
        if (!layout->shape)
            return EINLOOM_ERROR_OUT_OF_MEMORY;
        layout->strides = layout->shape + layout->rank;
    }
    return EINLOOM_OK;
}

/* With no elements to fold, a sum is 0 and a product is 1. */
static einloom_status add_empty_fold(el_builder *builder) {
    if (builder->meaning.result.elements == 0)
        return EINLOOM_OK;
    if (builder->call->fold == EINLOOM_OP_ADD)
        return el_add_scaling(builder);
    el_value one = {.elements = 1, .dtype = EINLOOM_I32, .place.space = EL_IN_ONE};
    return el_add_final_steps(builder, &one, 1);
}

static einloom_status add_all_steps(el_builder *builder) {
    const el_call *call = builder->call;
    einloom_plan *plan = builder->plan;
    el_value *operands = el_arena_alloc(&builder->scratch, call->operand_count, sizeof *operands);
    if (!operands)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    bool empty = false;
    for (int i = 0; i < call->operand_count; i++) {
        EL_TRY(el_value_of_tensor(builder, plan->expression.operands[i], &plan->operands[i],
                                  (el_place){EL_IN_OPERAND, i}, &operands[i]));
        operands[i].function = builder->meaning.functions[i];
        empty |= plan->operands[i].elements == 0;
    }
    if (!call->terms)
        EL_TRY(el_add_network(builder, operands, !empty));
    else if (!empty)
        EL_TRY(el_add_final_steps(builder, operands, call->operand_count));
    return empty ? add_empty_fold(builder) : EINLOOM_OK;
}

static einloom_status fill_plan(el_builder *builder) {
    EL_TRY(el_call_resolve(builder->call, &builder->plan->arena, &builder->meaning));
    EL_TRY(keep_layouts(builder));
    EL_TRY(add_all_steps(builder));
    int64_t peak = builder->workspace.peak;
    builder->plan->workspace_bytes = peak > 0 ? peak + EL_WORKSPACE_ALIGNMENT : 0;
    return EINLOOM_OK;
}

/* The plan may exceed the memory limit. */
static einloom_status attempt(const el_call *call, bool sums_first, einloom_plan **plan) {
    einloom_plan *made = el_alloc_zeroed(1, sizeof *made);
    if (!made)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    atomic_init(&made->references, 1);
    made->runtime = einloom_runtime_retain(call->runtime);
    max_align_t buffer[128];
    el_builder builder = {.call = call,
                          .plan = made,
                          .last_link = &made->steps,
                          .scratch = el_arena_in(buffer, sizeof buffer),
                          .sums_first = sums_first};
    einloom_status status = fill_plan(&builder);
    el_arena_free(&builder.scratch);
    if (status == EINLOOM_OK)
        *plan = made;
    else
        einloom_plan_release(made);
    return status;
}

/* Summing lone labels first saves work but stores a tensor, so a tight limit goes without it. */
einloom_status el_plan_build(const el_call *call, einloom_plan **plan) {
    int64_t limit = call->options->memory_limit, needed = INT64_MAX;
    for (int sums_first = 1; sums_first >= 0; sums_first--) {
        einloom_plan *made;
        EL_TRY(attempt(call, sums_first, &made));
        if (limit == 0 || made->workspace_bytes <= limit) {
            *plan = made;
            return EINLOOM_OK;
        }
        if (made->workspace_bytes < needed)
            needed = made->workspace_bytes;
        einloom_plan_release(made);
    }
    return EL_FAIL_MEMORY(
        needed, "the memory limit is too low: %" PRId64 " bytes of workspace would do", needed);
}

einloom_plan *einloom_plan_retain(einloom_plan *plan) {
    if (plan)
        el_reference_add(&plan->references);
    return plan;
}

void einloom_plan_release(einloom_plan *plan) {
    if (!plan || !el_reference_drop(&plan->references))
        return;
    einloom_runtime_release(plan->runtime);
    el_arena_free(&plan->arena);
    el_free(plan);
}

int64_t einloom_plan_workspace_bytes(const einloom_plan *plan) {
    return plan->workspace_bytes;
}

const einloom_list *einloom_plan_path(const einloom_plan *plan, int64_t *length) {
    if (length)
        *length = plan->path_length;
    return plan->path;
}

/* Rescaling: the steps that measure and normalise a tensor. backend/scales.h has the rest. */
#include "base/error.h"
#include "plan/builder.h"

static einloom_status add_extreme(el_builder *builder, const el_value *value,
                                  const el_layout *parts, einloom_binary_op fold, el_place place) {
    el_problem problem;
    el_problem_over_shape(&problem, parts, parts);
    if (problem.loop_count > 0) {
        problem.loops[0].stride[EL_OUT] = 0;
        problem.operation.kind = EL_PROBLEM_REDUCE;
        problem.operation.combine[EL_A] = fold;
    }
    return el_add_plain_steps(builder, &(el_value){.place = place}, value, &problem,
                              EL_STORE_PLAIN);
}

einloom_status el_add_normalization(el_builder *builder, const el_value *value) {
    einloom_dtype real = el_dtype_real(value->dtype);
    int64_t count = el_value_bytes(value) / el_dtype_size(real), stride = 1;
    el_layout parts = {real, 1, &count, .strides = &stride};
    el_place largest = {EL_IN_WORKSPACE, .at = el_workspace_push(&builder->workspace, EL_LOWER,
                                                                 2L * EL_WORKSPACE_ALIGNMENT)};
    el_place smallest = {EL_IN_WORKSPACE, .at = largest.at + EL_WORKSPACE_ALIGNMENT};
    EL_TRY(add_extreme(builder, value, &parts, EINLOOM_OP_MAX, largest));
    EL_TRY(add_extreme(builder, value, &parts, EINLOOM_OP_MIN, smallest));
    el_problem scaling;
    el_problem_over_shape(&scaling, &parts, NULL);
    EL_TRY(el_add_plain_steps(builder, value, NULL, &scaling, EL_STORE_NORMALIZED));
    builder->last_steps[builder->phase]->places[EL_A] = largest;
    el_workspace_pop(&builder->workspace, EL_LOWER, 2L * EL_WORKSPACE_ALIGNMENT);
    return EINLOOM_OK;
}

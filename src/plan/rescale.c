/* Rescaling: the steps that measure and normalise a tensor, and the factors that they run with. */
#include "plan/rescale.h"

#include "base/error.h"
#include "plan/builder.h"

#include <float.h>
#include <math.h>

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

double el_scales_normalize(el_scales *scales, const char *extremes, einloom_dtype dtype) {
    double largest = el_scalar_read(extremes, dtype).real;
    double smallest = el_scalar_read(extremes + EL_WORKSPACE_ALIGNMENT, dtype).real;
    if (!isfinite(largest) || !isfinite(smallest))
        return 1;
    scales->slice.is_zero |= largest == 0 && smallest == 0;
    int power, reach = -(dtype == EINLOOM_F32 ? FLT_MIN_EXP : DBL_MIN_EXP);
    frexp(el_most(largest, -smallest), &power);
    /* The factor itself must be a normal number. */
    power = (int)el_max(-reach, el_min(reach, power));
    scales->slice.power += power;
    return ldexp(1, -power);
}

/* Never 0, which would hide a NaN, since a factor of 0 means that a tensor isn't read. */
static double power_of_two(int64_t power, einloom_dtype dtype) {
    int least = dtype == EINLOOM_F32 ? FLT_MIN_EXP - FLT_MANT_DIG : DBL_MIN_EXP - DBL_MANT_DIG;
    return ldexp(1, (int)el_max(least, power));
}

double el_scales_align(el_scales *scales, einloom_dtype dtype) {
    scales->weight = 1;
    if (scales->slice.is_zero)
        return 1;
    int64_t rise = scales->sum.is_zero ? 0 : scales->slice.power - scales->sum.power;
    if (rise < 0) {
        scales->weight = power_of_two(rise, dtype);
        return 1;
    }
    scales->sum = scales->slice;
    return power_of_two(-rise, dtype);
}

/* The public SVD: its options, absorbed values and discarded weight. */
#include "ops/linalg/svd.h"

#include "base/options.h"
#include "ops/linalg/completion.h"
#include "ops/linalg/operands.h"

#include <math.h>

/* The square root of M. Its other input is the weights of EL_PAIR_ROOT_SUMS. */
static einloom_status root_evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    el_scope s = {call->runtime};
    einloom_tensor *m = call->inputs[0];
    einloom_tensor *roots = el_unary(&s, EINLOOM_OP_SQRT, el_real_part(&s, el_diagonal(&s, m)));
    return el_scope_give(&s, el_diagonal_matrix(&s, roots, m->layout.dtype), outputs);
}

static einloom_status root_forward(const einloom_rule_call *call, einloom_tensor *const *tangents,
                                   einloom_tensor **output_tangents) {
    el_scope s = {call->runtime};
    return el_scope_give(&s, el_sylvester(&s, call->outputs[0], 1, call->inputs[1], tangents[0]),
                         output_tangents);
}

/* The root is Hermitian, so its derivative is its own adjoint. */
static einloom_status root_backward(const einloom_rule_call *call,
                                    einloom_tensor *const *cotangents, const bool *wanted,
                                    einloom_tensor **gradients) {
    (void)wanted;
    return root_forward(call, cotangents, gradients);
}

static const einloom_rule root_rule = {
    "svd", 1, EINLOOM_NEEDS_ALL, root_evaluate, root_forward, root_backward};

static einloom_tensor *root_of(el_scope *s, einloom_tensor *a, const el_svd_factors *f,
                               el_grouping grouping) {
    int64_t k = el_rows(f->m);
    el_spectrum spectrum = el_spectrum_of(s, f->all_values, el_larger_extent(a), grouping);
    einloom_tensor *inputs[] = {f->m, el_pair_weights(s, &spectrum, EL_PAIR_ROOT_SUMS, 0, k, k)};
    return el_apply(s, &root_rule, NULL, 0, 2, inputs, NULL);
}

static bool keeps_a_zero(el_scope *s, einloom_tensor *a, const el_svd_factors *f,
                         el_grouping grouping) {
    el_spectrum spectrum = el_spectrum_of(s, f->all_values, el_larger_extent(a), grouping);
    for (int64_t i = 0; spectrum.values && i < spectrum.values->layout.elements; i++) {
        if (spectrum.multiplets[i] < 0 && i % el_columns(spectrum.values) < el_rows(f->m))
            return true;
    }
    return false;
}

/* Where a kept value is zero, U M lacks part of the derivative of A V, which it equals. The
 * remainder A - U M V^H has that part. Its value is taken as exactly zero, since its rounding would
 * be divided by the smallest gaps. */
static void complete_at_zeros(el_scope *s, einloom_tensor *a, const el_svd_factors *f,
                              const el_svd_request *request, el_sides *sides) {
    if (!keeps_a_zero(s, a, f, request->grouping))
        return;
    einloom_tensor *rest = el_subtract(s, a, el_times_adjoint(s, el_times(s, f->u, f->m), f->v));
    rest = el_graft(s, el_constant_like(s, a, 0), rest);
    if (request->limits.absorb == EINLOOM_ABSORB_LEFT)
        sides->left = el_add(s, sides->left, el_times(s, rest, f->v));
    else
        sides->right = el_add(s, sides->right, el_adjoint_times(s, rest, f->u));
}

static el_sides absorbed(el_scope *s, einloom_tensor *a, const el_svd_factors *f,
                         const el_svd_request *request) {
    einloom_absorb absorb = request->limits.absorb;
    el_sides sides = {f->u, f->v};
    einloom_tensor *m = absorb == EINLOOM_ABSORB_BOTH ? root_of(s, a, f, request->grouping) : f->m;
    if (absorb & EINLOOM_ABSORB_LEFT)
        sides.left = el_times(s, f->u, m);
    if (absorb & EINLOOM_ABSORB_RIGHT)
        sides.right = el_times(s, f->v, m);
    if ((absorb == EINLOOM_ABSORB_LEFT || absorb == EINLOOM_ABSORB_RIGHT) && el_has_derivative(a))
        complete_at_zeros(s, a, f, request, &sides);
    return sides;
}

static einloom_tensor *sum_of_squares(el_scope *s, einloom_tensor *a) {
    return el_einsum1(s, "...j->...", el_column_squares(s, a));
}

static einloom_tensor *tracked_weight(el_scope *s, einloom_tensor *a, const el_svd_factors *f) {
    einloom_tensor *weight = el_discarded_weight(s, f->all_values, el_rows(f->m));
    if (!el_has_derivative(a) || el_columns(f->dropped_u) == 0)
        return weight;
    /* Dividing by the largest value keeps the squares in range. A zero matrix divides by 1. */
    einloom_tensor *largest = el_narrow(s, f->all_values, -1, 0, 1);
    einloom_tensor *is_zero = el_complement(s, el_is_positive(s, largest));
    einloom_tensor *scale = el_new_axis(s, el_add(s, largest, is_zero), 0);
    einloom_tensor *all =
        el_add(s, sum_of_squares(s, el_divide(s, a, scale)), el_einsum1(s, "...j->...", is_zero));
    einloom_tensor *dropped = sum_of_squares(s, el_divide(s, el_dropped_part(s, a, f), scale));
    return el_graft(s, weight, el_divide(s, dropped, all));
}

static bool check_options(el_scope *s, const einloom_svd_options *o) {
    const struct {
        const char *name;
        double value;
    } limits[] = {{"max_rank", (double)o->max_rank},
                  {"absolute_cutoff", o->absolute_cutoff},
                  {"relative_cutoff", o->relative_cutoff},
                  {"max_discarded_weight", o->max_discarded_weight}};
    bool truncates = false;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        if (!(limits[i].value >= 0))
            return EL_REFUSE(s, EINLOOM_ERROR_ARGUMENT, "%s is %g, but must be 0 or more",
                             limits[i].name, limits[i].value);
        truncates |= limits[i].value > 0;
    }
    if ((unsigned)o->absorb > EINLOOM_ABSORB_BOTH)
        return EL_REFUSE(s, EINLOOM_ERROR_ARGUMENT, "absorb is %d, which names no side",
                         (int)o->absorb);
    return !o->full_matrices || (!truncates && !o->absorb) ||
           EL_REFUSE(s, EINLOOM_ERROR_ARGUMENT,
                     "full_matrices can't go with truncation or absorption");
}

static einloom_svd_result decompose(el_scope *s, einloom_tensor *a, const einloom_svd_options *o) {
    if (o->values_only && !el_has_derivative(a)) {
        einloom_tensor *values = el_singular_values(s, a);
        if (!values)
            return (einloom_svd_result){0};
        int64_t k = el_kept_rank(values, o);
        return (einloom_svd_result){NULL, el_narrow(s, values, -1, 0, k), NULL,
                                    el_discarded_weight(s, values, k), k};
    }
    el_svd_request request = {*o, el_tight_grouping(a->layout.dtype), true, !o->absorb};
    /* Absorbed factors lose nothing in a multiplet, so close values can avoid their gap too. */
    if (o->absorb)
        request.grouping.tolerance = sqrt(el_epsilon(a->layout.dtype));
    el_svd_factors f = el_svd(s, a, request);
    if (!f.m)
        return (einloom_svd_result){0};
    el_sides sides = o->values_only ? (el_sides){0} : absorbed(s, a, &f, &request);
    if (o->full_matrices)
        sides = (el_sides){el_complete(s, sides.left), el_complete(s, sides.right)};
    return (einloom_svd_result){sides.left, el_real_part(s, el_diagonal(s, f.m)),
                                el_adjoint(s, sides.right), tracked_weight(s, a, &f), el_rows(f.m)};
}

einloom_status einloom_svd_sized(einloom_tensor *a, einloom_svd_result *result,
                                 const einloom_svd_options *options, size_t options_size) {
    einloom_svd_options o;
    EL_TRY(el_options_read(&o, sizeof o, options, options_size));
    if (!result)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "svd: the pointer to receive the result is NULL");
    el_scope s = {0};
    el_linalg_begin(&s, o.runtime);
    check_options(&s, &o);
    el_split split;
    a = el_split_operand(&s, a, o.left_axes, o.right_axes, &split);
    einloom_svd_result found = a ? decompose(&s, a, &o) : (einloom_svd_result){0};
    einloom_tensor *values[] = {el_unfold_left(&s, &split, found.u), found.s,
                                el_unfold_right(&s, &split, found.vh), found.discarded_weight};
    einloom_tensor **places[] = {&result->u, &result->s, &result->vh, &result->discarded_weight};
    EL_TRY(el_linalg_end(&s, "svd", 4, 4, values, places));
    result->rank = found.rank;
    return EINLOOM_OK;
}

void einloom_svd_result_release(einloom_svd_result *result) {
    if (!result)
        return;
    einloom_tensor_release(result->u);
    einloom_tensor_release(result->s);
    einloom_tensor_release(result->vh);
    einloom_tensor_release(result->discarded_weight);
    *result = (einloom_svd_result){0};
}

/* The truncated SVD as a rule. With P = U^H dA V, the Hermitian part of P turns U and V alike and
 * changes the values, and the skew part turns them against each other. */
#include "ops/linalg/gauge.h"
#include "ops/linalg/operands.h"
#include "ops/linalg/svd.h"

enum {
    U,
    M,
    V,
    ALL_VALUES,
    DROPPED_U,
    DROPPED_V,
    OUTPUT_COUNT
};

static el_svd_factors factors_of(el_scope *s, einloom_tensor *const *outputs) {
    el_svd_factors f = {outputs[U],
                        outputs[M],
                        outputs[V],
                        el_plain(s, outputs[ALL_VALUES]),
                        el_plain(s, outputs[DROPPED_U]),
                        el_plain(s, outputs[DROPPED_V])};
    return s->status == EINLOOM_OK ? f : (el_svd_factors){0};
}

static einloom_status evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    el_scope s = {call->runtime};
    const el_svd_request *request = call->context;
    einloom_tensor *a = call->inputs[0], *u, *vh;
    einloom_tensor *values = el_lapack_svd(&s, el_finite_stack(&s, a, EL_WHOLE), &u, &vh);
    if (!values)
        return el_scope_end(&s);
    int64_t k = el_kept_rank(values, &request->limits), dropped = el_columns(values) - k;
    u = el_swap(&s, u);
    einloom_tensor *v = el_conjugate(&s, vh);
    einloom_tensor *found[OUTPUT_COUNT] = {
        [U] = el_dense(&s, el_narrow(&s, u, -1, 0, k)),
        [M] = el_diagonal_matrix(&s, el_narrow(&s, values, -1, 0, k), a->layout.dtype),
        [V] = el_dense(&s, el_narrow(&s, v, -1, 0, k)),
        [ALL_VALUES] = values,
        [DROPPED_U] = el_dense(&s, el_narrow(&s, u, -1, k, dropped)),
        [DROPPED_V] = el_dense(&s, el_narrow(&s, v, -1, k, dropped))};
    return el_give_all(&s, OUTPUT_COUNT, found, outputs);
}

static el_spectrum spectrum_of(el_scope *s, const einloom_rule_call *call) {
    const el_svd_request *request = call->context;
    return el_spectrum_of(s, call->outputs[ALL_VALUES], el_larger_extent(call->inputs[0]),
                          request->grouping);
}

/* The part of x outside the span of `basis`, given basis^H x. */
static einloom_tensor *outside(el_scope *s, einloom_tensor *basis, einloom_tensor *x,
                               einloom_tensor *inside) {
    if (!basis || el_rows(basis) == el_columns(basis))
        return NULL;
    return el_subtract(s, x, el_times(s, basis, inside));
}

static einloom_status forward(const einloom_rule_call *call, einloom_tensor *const *tangents,
                              einloom_tensor **output_tangents) {
    el_scope s = {call->runtime};
    el_svd_factors f = factors_of(&s, call->outputs);
    el_spectrum spectrum = spectrum_of(&s, call);
    einloom_tensor *image = el_times(&s, tangents[0], f.v);
    einloom_tensor *p = el_adjoint_times(&s, f.u, image), *hermitian = el_hermitian_part(&s, p);
    einloom_tensor *alike = el_divide_by_pairs(&s, &spectrum, EL_PAIR_GAPS, f.m, hermitian);
    einloom_tensor *opposed =
        el_divide_by_pairs(&s, &spectrum, EL_PAIR_SUMS, f.m, el_skew_part(&s, p));
    el_sides pull = {outside(&s, f.u, image, p),
                     outside(&s, f.v, el_adjoint_times(&s, tangents[0], f.u), el_adjoint(&s, p))};
    el_sides away = el_svd_escape(&s, call->inputs[0], &f, &spectrum, pull);
    einloom_tensor *found[] = {
        [U] = el_add(&s, el_times(&s, f.u, el_add(&s, alike, opposed)), away.left),
        [M] = el_within_multiplets(&s, &spectrum, hermitian),
        [V] = el_add(&s, el_times(&s, f.v, el_subtract(&s, alike, opposed)), away.right)};
    return el_give_all(&s, 3, found, output_tangents);
}

static einloom_status backward(const einloom_rule_call *call, einloom_tensor *const *cotangents,
                               const bool *wanted, einloom_tensor **gradients) {
    (void)wanted;
    el_scope s = {call->runtime};
    const el_svd_request *request = call->context;
    el_svd_factors f = factors_of(&s, call->outputs);
    el_spectrum spectrum = spectrum_of(&s, call);
    einloom_tensor *in_u = el_adjoint_times(&s, f.u, cotangents[U]);
    einloom_tensor *in_v = el_adjoint_times(&s, f.v, cotangents[V]);
    einloom_tensor *overlap = el_add(&s, in_u, in_v);
    if (request->shows_vectors)
        el_require_phase_invariance(&s, "svd", overlap, cotangents[U], cotangents[V]);
    einloom_tensor *alike =
        el_divide_by_pairs(&s, &spectrum, EL_PAIR_GAPS, f.m, el_skew_part(&s, overlap));
    einloom_tensor *opposed = el_divide_by_pairs(&s, &spectrum, EL_PAIR_SUMS, f.m,
                                                 el_skew_part(&s, el_subtract(&s, in_u, in_v)));
    einloom_tensor *of_p =
        el_within_multiplets(&s, &spectrum, el_hermitian_part(&s, cotangents[M]));
    of_p = el_add(&s, of_p, el_add(&s, alike, opposed));
    if (request->shows_values)
        of_p = el_add(&s, of_p, el_hidden_cotangent(&s, &spectrum, f.m, overlap, cotangents[M]));
    el_sides pull = {outside(&s, f.u, cotangents[U], in_u), outside(&s, f.v, cotangents[V], in_v)};
    el_sides away = el_svd_escape(&s, call->inputs[0], &f, &spectrum, pull);
    einloom_tensor *left = el_add(&s, el_times(&s, f.u, of_p), away.left);
    return el_scope_give(
        &s, el_add(&s, el_times_adjoint(&s, left, f.v), el_times_adjoint(&s, f.u, away.right)),
        gradients);
}

static const einloom_rule rule = {"svd",    OUTPUT_COUNT, EINLOOM_NEEDS_ALL,
                                  evaluate, forward,      backward};

el_svd_factors el_svd(el_scope *s, einloom_tensor *a, el_svd_request request) {
    einloom_tensor *outputs[OUTPUT_COUNT] = {0};
    el_apply(s, &rule, &request, sizeof request, 1, &a, outputs);
    return factors_of(s, outputs);
}

einloom_tensor *el_singular_values(el_scope *s, einloom_tensor *a) {
    if (!el_has_derivative(a))
        return el_lapack_svd(s, el_finite_stack(s, a, EL_WHOLE), NULL, NULL);
    el_svd_request request = {.grouping = el_tight_grouping(a->layout.dtype)};
    return el_real_part(s, el_diagonal(s, el_svd(s, a, request).m));
}

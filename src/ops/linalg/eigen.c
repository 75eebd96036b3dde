/* eigh and eig. Both rules are for A V = V M, with the values as a matrix M. */
#include "ops/linalg/gauge.h"
#include "ops/linalg/solve.h"

enum {
    VALUES,
    VECTORS
};

static bool is_hermitian(const einloom_rule_call *call) {
    return *(const bool *)call->context;
}

/* Gives the values as vectors. `vectors` may be NULL. */
static einloom_tensor *decompose(el_scope *s, einloom_tensor *a, bool hermitian,
                                 einloom_tensor **vectors) {
    einloom_tensor *stack = el_finite_stack(s, a, (el_region){true, true, !hermitian});
    einloom_tensor *values = hermitian ? el_lapack_eigh(s, stack, vectors != NULL)
                                       : el_lapack_eig(s, stack, vectors ? &stack : NULL);
    if (vectors)
        *vectors = el_from_stack(s, stack);
    return values;
}

static einloom_status evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    el_scope s = {call->runtime};
    einloom_tensor *v, *values = decompose(&s, call->inputs[0], is_hermitian(call), &v);
    einloom_tensor *m = v ? el_diagonal_matrix(&s, values, v->layout.dtype) : NULL;
    return el_give_all(&s, 2, (einloom_tensor *[]){m, v}, outputs);
}

static el_spectrum spectrum_of(el_scope *s, const einloom_rule_call *call, einloom_tensor *m) {
    einloom_tensor *values = el_diagonal(s, el_plain(s, m)), *v = call->outputs[VECTORS];
    return el_spectrum_of(s, is_hermitian(call) ? el_real_part(s, values) : values, el_rows(v),
                          el_tight_grouping(v->layout.dtype));
}

static einloom_status forward(const einloom_rule_call *call, einloom_tensor *const *tangents,
                              einloom_tensor **output_tangents) {
    el_scope s = {call->runtime};
    einloom_tensor *m = call->outputs[VALUES], *v = call->outputs[VECTORS];
    el_spectrum spectrum = spectrum_of(&s, call, m);
    einloom_tensor *image = el_times(&s, tangents[0], v);
    einloom_tensor *coupling = is_hermitian(call)
                                   ? el_hermitian_part(&s, el_adjoint_times(&s, v, image))
                                   : el_solve(&s, EL_GENERAL(), v, image);
    einloom_tensor *dv =
        el_times(&s, v, el_divide_by_pairs(&s, &spectrum, EL_PAIR_GAPS, m, coupling));
    einloom_tensor *dm = el_within_multiplets(&s, &spectrum, coupling);
    return el_give_all(&s, 2, (einloom_tensor *[]){dm, dv}, output_tangents);
}

static einloom_status backward(const einloom_rule_call *call, einloom_tensor *const *cotangents,
                               const bool *wanted, einloom_tensor **gradients) {
    (void)wanted;
    el_scope s = {call->runtime};
    bool hermitian = is_hermitian(call);
    einloom_tensor *m = el_adjoint(&s, call->outputs[VALUES]), *v = call->outputs[VECTORS];
    el_spectrum spectrum = spectrum_of(&s, call, m);
    einloom_tensor *overlap = el_adjoint_times(&s, v, cotangents[VECTORS]);
    el_require_phase_invariance(&s, hermitian ? "eigh" : "eig", overlap, cotangents[VECTORS], NULL);
    einloom_tensor *turn = hermitian ? el_skew_part(&s, overlap) : overlap;
    einloom_tensor *of_coupling =
        el_add(&s, el_within_multiplets(&s, &spectrum, cotangents[VALUES]),
               el_divide_by_pairs(&s, &spectrum, EL_PAIR_GAPS, m, turn));
    if (hermitian)
        of_coupling = el_add(&s, of_coupling,
                             el_hidden_cotangent(&s, &spectrum, m, overlap, cotangents[VALUES]));
    einloom_tensor *right = el_times_adjoint(&s, of_coupling, v);
    return el_scope_give(&s,
                         hermitian ? el_hermitian_part(&s, el_times(&s, v, right))
                                   : el_solve(&s, EL_GENERAL(.is_adjoint = true), v, right),
                         gradients);
}

static const einloom_rule rule = {"eig", 2, EINLOOM_NEEDS_OUTPUTS, evaluate, forward, backward};

/* Fills `found` with the values, and with the vectors if they are wanted. */
static void eigenpairs(el_scope *s, einloom_tensor *a, bool hermitian, bool wants_vectors,
                       einloom_tensor **found) {
    if (!el_has_derivative(a)) {
        found[VALUES] = decompose(s, a, hermitian, wants_vectors ? &found[VECTORS] : NULL);
        return;
    }
    el_apply(s, &rule, &hermitian, sizeof hermitian, 1, &a, found);
    found[VALUES] = el_diagonal(s, found[VALUES]);
    einloom_tensor *v = found[VECTORS];
    if (hermitian) {
        found[VALUES] = el_real_part(s, found[VALUES]);
    } else if (wants_vectors) {
        /* The rule lets the vectors' lengths drift. */
        einloom_tensor *lengths = el_unary(s, EINLOOM_OP_SQRT, el_column_squares(s, v));
        found[VECTORS] = el_graft(s, v, el_divide(s, v, el_new_axis(s, lengths, 1)));
    }
}

einloom_status einloom_eigh(einloom_runtime *runtime, einloom_tensor *a, einloom_triangle triangle,
                            einloom_tensor **values, einloom_tensor **vectors) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    el_check_triangle(&s, triangle);
    a = el_square_operand(&s, a);
    einloom_tensor *found[2] = {0};
    eigenpairs(&s, triangle == EINLOOM_UPPER ? el_adjoint(&s, a) : a, true, vectors != NULL, found);
    return el_linalg_end(&s, "eigh", 2, 1, found, (einloom_tensor * *[]){values, vectors});
}

einloom_status einloom_eig(einloom_runtime *runtime, einloom_tensor *a, einloom_tensor **values,
                           einloom_tensor **vectors) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    einloom_tensor *found[2] = {0};
    eigenpairs(&s, el_square_operand(&s, a), false, vectors != NULL, found);
    return el_linalg_end(&s, "eig", 2, 1, found, (einloom_tensor * *[]){values, vectors});
}

/* The LU factorisation with row pivoting, of any shape and rank. */
#include "ops/linalg/lu.h"

#include "ops/linalg/echelon.h"

enum {
    P,
    L,
    U
};

static einloom_tensor *permutation_matrix(el_scope *s, const einloom_tensor *a,
                                          const einloom_tensor *pivots) {
    int64_t m = el_rows(a), k = el_diagonal_length(a);
    einloom_tensor *p = el_new_matrices(s, el_dtype_real(a->layout.dtype), a, m, m);
    einloom_tensor *room = el_new_vectors(s, EINLOOM_I64, NULL, m);
    for (int64_t entry = 0; room && entry * m * m < p->layout.elements; entry++) {
        int64_t *rows = room->data;
        for (int64_t i = 0; i < m; i++)
            rows[i] = i;
        for (int64_t i = 0; i < m; i++) {
            int64_t other = i < k ? ((const int32_t *)pivots->data)[entry * k + i] - 1 : i;
            el_set(p, (entry * m + rows[other]) * m + i, 1);
            rows[other] = rows[i];
        }
    }
    return p;
}

static einloom_status evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    el_scope s = {call->runtime};
    einloom_tensor *a = call->inputs[0], *stack = el_finite_stack(&s, a, EL_WHOLE);
    int64_t k = el_diagonal_length(a);
    einloom_tensor *p = permutation_matrix(&s, a, el_lapack_lu(&s, stack));
    einloom_tensor *packed = el_swap(&s, stack);
    einloom_tensor *l = el_triangle_of(&s, el_narrow(&s, packed, -1, 0, k), (el_region){true});
    einloom_tensor *u = el_triangle_of(&s, el_narrow(&s, packed, -2, 0, k), EL_UPPER);
    l = el_add(&s, l, el_pattern(&s, l, 0, 1, 0));
    return el_give_all(&s, 3, (einloom_tensor *[]){p, l, u}, outputs);
}

static einloom_tensor *top(el_scope *s, einloom_tensor *x, const einloom_tensor *l) {
    return el_narrow(s, x, -2, 0, el_columns(l));
}

/* Solves with the square top of L. */
static einloom_tensor *eliminate(el_scope *s, einloom_tensor *l, bool is_adjoint,
                                 einloom_tensor *x) {
    return el_solve(s, EL_TRIANGULAR(.has_unit_diagonal = true, .is_adjoint = is_adjoint),
                    top(s, l, l), x);
}

/* With B = P^T dA U^-1, dL is B less the part that L's columns can make by an upper factor. */
static einloom_status forward(const einloom_rule_call *call, einloom_tensor *const *tangents,
                              einloom_tensor **output_tangents) {
    el_scope s = {call->runtime};
    einloom_tensor *l = call->outputs[L], *u = call->outputs[U];
    el_echelon e = el_echelon_of(&s, u);
    einloom_tensor *da = el_adjoint_times(&s, el_plain(&s, call->outputs[P]), tangents[0]);
    einloom_tensor *b = el_echelon_divide(&s, &e, false, el_narrow(&s, da, -1, 0, el_rows(u)));
    einloom_tensor *upper = el_weigh(&s, eliminate(&s, l, false, top(&s, b, l)), 0, 1, 1);
    einloom_tensor *dl = el_weigh(&s, el_subtract(&s, b, el_times(&s, l, upper)), 1, 0, 0);
    einloom_tensor *rest = el_subtract(&s, top(&s, da, l), el_times(&s, top(&s, dl, l), u));
    einloom_tensor *du = el_multiply(&s, eliminate(&s, l, false, rest), e.support);
    return el_give_all(&s, 3, (einloom_tensor *[]){NULL, dl, du}, output_tangents);
}

static einloom_status backward(const einloom_rule_call *call, einloom_tensor *const *cotangents,
                               const bool *wanted, einloom_tensor **gradients) {
    (void)wanted;
    el_scope s = {call->runtime};
    einloom_tensor *l = call->outputs[L], *u = call->outputs[U];
    int64_t m = el_rows(l);
    el_echelon e = el_echelon_of(&s, u);
    einloom_tensor *of_rest =
        el_widen(&s, eliminate(&s, l, true, el_multiply(&s, cotangents[U], e.support)), -2, 0, m);
    einloom_tensor *of_l =
        el_weigh(&s, el_subtract(&s, cotangents[L], el_times_adjoint(&s, of_rest, u)), 1, 0, 0);
    einloom_tensor *of_upper = el_weigh(&s, el_adjoint_times(&s, l, of_l), 0, 1, 1);
    einloom_tensor *of_b =
        el_subtract(&s, of_l, el_widen(&s, eliminate(&s, l, true, of_upper), -2, 0, m));
    einloom_tensor *through_b =
        el_widen(&s, el_echelon_divide(&s, &e, true, of_b), -1, 0, el_columns(u));
    einloom_tensor *p = el_plain(&s, call->outputs[P]);
    return el_scope_give(&s, el_times(&s, p, el_add(&s, of_rest, through_b)), gradients);
}

static const einloom_rule rule = {"lu", 3, EINLOOM_NEEDS_OUTPUTS, evaluate, forward, backward};

el_lu_factors el_lu(el_scope *s, einloom_tensor *a) {
    einloom_tensor *factors[3] = {0};
    el_apply(s, &rule, NULL, 0, 1, &a, factors);
    return (el_lu_factors){el_plain(s, factors[P]), factors[L], factors[U]};
}

einloom_status einloom_lu(einloom_runtime *runtime, einloom_tensor *a, einloom_tensor **p,
                          einloom_tensor **l, einloom_tensor **u) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    el_lu_factors f = el_lu(&s, el_matrix_operand(&s, "a", a));
    return el_linalg_end(&s, "lu", 3, 3, (einloom_tensor *[]){f.p, f.l, f.u},
                         (einloom_tensor * *[]){p, l, u});
}

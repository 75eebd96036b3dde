/* The columns that full_matrices adds, and their rules. */
#include "ops/linalg/completion.h"

#include "ops/linalg/lapack.h"

static einloom_status evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    el_scope s = {call->runtime};
    einloom_tensor *q = call->inputs[0];
    int64_t m = el_rows(q), k = el_columns(q);
    einloom_tensor *basis = el_swap(&s, el_lapack_qr(&s, el_to_stack(&s, q), m));
    return el_scope_give(&s, el_dense(&s, el_narrow(&s, basis, -1, k, m - k)), outputs);
}

static einloom_status forward(const einloom_rule_call *call, einloom_tensor *const *tangents,
                              einloom_tensor **output_tangents) {
    el_scope s = {call->runtime};
    einloom_tensor *overlap = el_adjoint_times(&s, tangents[0], call->outputs[0]);
    return el_scope_give(&s, el_scale(&s, el_times(&s, call->inputs[0], overlap), -1),
                         output_tangents);
}

static einloom_status backward(const einloom_rule_call *call, einloom_tensor *const *cotangents,
                               const bool *wanted, einloom_tensor **gradients) {
    (void)wanted;
    el_scope s = {call->runtime};
    einloom_tensor *overlap = el_adjoint_times(&s, cotangents[0], call->inputs[0]);
    return el_scope_give(&s, el_scale(&s, el_times(&s, call->outputs[0], overlap), -1), gradients);
}

static const einloom_rule rule = {"full_matrices", 1,       EINLOOM_NEEDS_ALL,
                                  evaluate,        forward, backward};

einloom_tensor *el_complete(el_scope *s, einloom_tensor *q) {
    if (!q || el_rows(q) == el_columns(q))
        return q;
    int64_t m = el_rows(q);
    einloom_tensor *others = el_apply(s, &rule, NULL, 0, 1, &q, NULL);
    return el_add(s, el_widen(s, q, -1, 0, m), el_widen(s, others, -1, el_columns(q), m));
}

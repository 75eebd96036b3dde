/* Norms of vectors and matrices. Where one has a kink at zero, its derivative there is zero. */
#include "base/options.h"
#include "ops/linalg/operands.h"
#include "ops/linalg/svd.h"

#include <math.h>

/* x^p for x above 0, and 0 at 0. */
static einloom_tensor *power_or_zero(el_scope *s, einloom_tensor *x, double p) {
    einloom_tensor *is_positive = el_is_positive(s, x), *power = NULL;
    einloom_tensor *base = el_add(s, x, el_complement(s, is_positive));
    if (p == 0.5)
        return el_multiply(s, el_unary(s, EINLOOM_OP_SQRT, base), is_positive);
    if (base)
        el_check(s, einloom_power(s->runtime, base, p, &power));
    return el_multiply(s, el_hold(s, power), is_positive);
}

static einloom_tensor *sum(el_scope *s, einloom_tensor *x) {
    return el_einsum1(s, "...i->...", x);
}

/* The largest along the last axis for a positive order, and else the smallest. */
static einloom_tensor *extreme(el_scope *s, einloom_tensor *sizes, double order) {
    if (sizes && el_columns(sizes) == 0 && order > 0)
        return sum(s, sizes);
    if (sizes && el_columns(sizes) == 0)
        EL_REFUSE(s, EINLOOM_ERROR_SHAPE, "x is empty, so it has no norm of order %g", order);
    return el_reduce(s, "...i->...", order > 0 ? EINLOOM_OP_MAX : EINLOOM_OP_MIN, sizes);
}

static einloom_tensor *vector_norm(el_scope *s, einloom_tensor *x, double order) {
    if (order == 2)
        return power_or_zero(s, el_real_part(s, el_einsum2(s, "...i*,...i->...", x, x)), 0.5);
    einloom_tensor *sizes = el_unary(s, EINLOOM_OP_ABS, x);
    if (order == 0)
        return sum(s, el_is_positive(s, sizes));
    if (order == 1)
        return sum(s, sizes);
    if (isinf(order))
        return extreme(s, sizes, order);
    einloom_tensor *norm = power_or_zero(s, sum(s, power_or_zero(s, sizes, order)), 1 / order);
    if (order > 0 || !norm)
        return norm;
    /* A zero makes the sum of negative powers infinite, and no elements make it zero. */
    if (el_columns(x) == 0)
        return el_shift(s, norm, INFINITY);
    return el_multiply(s, norm, extreme(s, el_is_positive(s, sizes), order));
}

static einloom_tensor *matrix_norm(el_scope *s, einloom_tensor *x, const einloom_norm_options *o) {
    if (o->kind == EINLOOM_NORM_NUCLEAR || fabs(o->order) == 2) {
        einloom_tensor *values = el_singular_values(s, el_matrix_operand(s, "x", x));
        return o->kind == EINLOOM_NORM_NUCLEAR ? sum(s, values) : extreme(s, values, o->order);
    }
    if (fabs(o->order) != 1 && !isinf(o->order))
        EL_REFUSE(s, EINLOOM_ERROR_ARGUMENT, "a matrix has no norm of order %g", o->order);
    const char *sums = isinf(o->order) ? "...ij->...i" : "...ij->...j";
    return extreme(s, el_einsum1(s, sums, el_unary(s, EINLOOM_OP_ABS, x)), o->order);
}

static bool check_kind(el_scope *s, const einloom_norm_options *o, int axis_count) {
    if ((unsigned)o->kind > EINLOOM_NORM_NUCLEAR || isnan(o->order))
        return EL_REFUSE(s, EINLOOM_ERROR_ARGUMENT, "there is no norm of kind %d and order %g",
                         (int)o->kind, o->order);
    bool has_order = o->kind == EINLOOM_NORM_ORDER;
    return o->kind == EINLOOM_NORM_EUCLIDEAN || axis_count == 2 || (has_order && axis_count == 1) ||
           EL_REFUSE(s, EINLOOM_ERROR_SHAPE, "this norm is over %s axes of x, not %d",
                     has_order ? "one or two" : "two", axis_count);
}

static einloom_tensor *norm_of(el_scope *s, einloom_tensor *x, const einloom_norm_options *o) {
    int axes[EINLOOM_MAX_RANK], order[EINLOOM_MAX_RANK], rank = x->layout.rank, count = 0;
    if (o->axes && !el_append_axes(s, "axes", o->axes, rank, axes, &count))
        return NULL;
    int folded = o->axes ? count : rank, batch = rank - folded;
    if (!check_kind(s, o, folded))
        return NULL;
    el_append_other_axes(rank, axes, &count);
    int64_t flat[EINLOOM_MAX_RANK + 1], kept[EINLOOM_MAX_RANK], length = 1;
    for (int i = 0; i < rank; i++) {
        order[i] = axes[(i + folded) % rank];
        flat[i] = x->layout.shape[order[i]];
        kept[order[i]] = i < batch ? flat[i] : 1;
        length *= i < batch ? 1 : flat[i];
    }
    flat[batch] = length;
    x = el_transpose(s, x, order);
    einloom_tensor *norm;
    if (o->kind == EINLOOM_NORM_EUCLIDEAN || o->kind == EINLOOM_NORM_FROBENIUS)
        norm = vector_norm(s, el_reshape(s, x, batch + 1, flat), 2);
    else
        norm = folded == 1 ? vector_norm(s, x, o->order) : matrix_norm(s, x, o);
    return o->keeps_axes ? el_reshape(s, norm, rank, kept) : norm;
}

einloom_status einloom_norm_sized(einloom_tensor *x, einloom_tensor **norm,
                                  const einloom_norm_options *options, size_t options_size) {
    einloom_norm_options o;
    EL_TRY(el_options_read(&o, sizeof o, options, options_size));
    el_scope s = {0};
    el_linalg_begin(&s, o.runtime);
    x = el_float_operand(&s, "x", x);
    return el_linalg_give(&s, "norm", x ? norm_of(&s, x, &o) : NULL, norm);
}

/* det and slogdet. */
#include "ops/linalg/echelon.h"
#include "ops/linalg/lu.h"

#include <math.h>

/* phase * mantissa * 2^exponent, so that no partial product overflows. */
typedef struct {
    el_number phase;
    double mantissa;
    int64_t exponent;
} product;

static product multiply_pivots(const einloom_tensor *factors, const einloom_tensor *pivots,
                               int64_t entry) {
    int64_t n = el_rows(factors);
    product p = {1, 1, 0};
    for (int64_t i = 0; i < n; i++) {
        el_number pivot = el_get(factors, (entry * n + i) * n + i);
        double size = cabs(pivot);
        if (size == 0)
            return (product){0, 0, 0};
        bool is_swapped = ((const int32_t *)pivots->data)[entry * n + i] != i + 1;
        int own, carried;
        p.phase *= (is_swapped ? -pivot : pivot) / size;
        p.mantissa = frexp(p.mantissa * frexp(size, &own), &carried);
        p.exponent += own + carried;
    }
    return p;
}

static einloom_status evaluate(const einloom_rule_call *call, bool is_logarithmic,
                               einloom_tensor **outputs) {
    el_scope s = {call->runtime};
    einloom_tensor *a = call->inputs[0], *factors = el_finite_stack(&s, a, EL_WHOLE);
    einloom_tensor *pivots = el_lapack_lu(&s, factors);
    einloom_tensor *first = el_new(&s, a->layout.dtype, a, 2, 0, NULL);
    einloom_tensor *logs = el_new(&s, el_dtype_real(a->layout.dtype), a, 2, 0, NULL);
    for (int64_t entry = 0; logs && entry < logs->layout.elements; entry++) {
        product p = multiply_pivots(factors, pivots, entry);
        el_number scaled = p.phase * p.mantissa;
        el_number whole = __builtin_complex(scalbln(creal(scaled), p.exponent),
                                            scalbln(cimag(scaled), p.exponent));
        el_set(first, entry, is_logarithmic ? p.phase : whole);
        el_set(logs, entry, log(2 * p.mantissa) + (double)(p.exponent - 1) * M_LN2);
    }
    return el_give_all(&s, is_logarithmic ? 2 : 1, (einloom_tensor *[]){first, logs}, outputs);
}

static einloom_tensor *times_each(el_scope *s, einloom_tensor *scalars, einloom_tensor *matrices) {
    return el_einsum2(s, "...,...ij->...ij", scalars, matrices);
}

static einloom_tensor *trace_of_product(el_scope *s, einloom_tensor *x, einloom_tensor *y) {
    return el_einsum2(s, "...ij,...ji->...", x, y);
}

static const einloom_rule det_rule;

/* The most zeros in any of a batch of masks. */
static int64_t most_zeros(const einloom_tensor *masks) {
    int64_t most = 0, count = 0;
    for (int64_t i = 0; masks && i < masks->layout.elements; i++) {
        count = (i % el_columns(masks) ? count : 0) + (el_get(masks, i) == 0);
        most = count > most ? count : most;
    }
    return most;
}

/* det(a) a^-1, also where there is no inverse. If E lifts the r lost pivots, the adjugate of
 * a + tE is a polynomial of degree r in t, and so its mean over r + 1 roots of unity. */
static einloom_tensor *adjugate(el_scope *s, einloom_tensor *a, einloom_tensor *determinant) {
    einloom_dtype dtype = a->layout.dtype;
    el_lu_factors f = el_lu(s, el_plain(s, a));
    einloom_tensor *sound = el_dense(s, el_sound_pivots(s, f.u, pow(el_epsilon(dtype), 2.0 / 3)));
    int64_t points = most_zeros(sound) + 1;
    if (points == 1)
        return times_each(s, determinant, el_inverse(s, a));
    einloom_tensor *scales = el_column_scales(s, f.u);
    /* A column of zeros borrows the largest scale, and a matrix of zeros takes 1. */
    einloom_tensor *largest = el_new_axis(s, el_reduce(s, "...j->...", EINLOOM_OP_MAX, scales), 0);
    largest = el_add(s, largest, el_complement(s, el_is_positive(s, largest)));
    scales =
        el_add(s, scales, el_multiply(s, el_complement(s, el_is_positive(s, scales)), largest));
    einloom_tensor *lift = el_einsum2(s, "...ij,...j->...ij", el_times(s, f.p, f.l),
                                      el_multiply(s, scales, el_complement(s, sound)));
    lift = el_cast(s, lift, el_dtype_promote(dtype, EINLOOM_C64));
    einloom_tensor *sum = NULL;
    for (int64_t i = 0; i < points; i++) {
        double angle = 2 * M_PI * (double)i / (double)points;
        einloom_tensor *moved =
            el_add(s, a, el_scale_by(s, lift, (el_scalar){cos(angle), sin(angle)}));
        einloom_tensor *its_own = el_apply(s, &det_rule, NULL, 0, 1, &moved, NULL);
        sum = el_add(s, sum, times_each(s, its_own, el_inverse(s, moved)));
    }
    return el_cast(s, el_scale(s, sum, 1 / (double)points), dtype);
}

static einloom_status det_evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    return evaluate(call, false, outputs);
}

static einloom_status det_forward(const einloom_rule_call *call, einloom_tensor *const *tangents,
                                  einloom_tensor **output_tangents) {
    el_scope s = {call->runtime};
    einloom_tensor *slope = adjugate(&s, call->inputs[0], call->outputs[0]);
    return el_scope_give(&s, trace_of_product(&s, slope, tangents[0]), output_tangents);
}

static einloom_status det_backward(const einloom_rule_call *call, einloom_tensor *const *cotangents,
                                   const bool *wanted, einloom_tensor **gradients) {
    (void)wanted;
    el_scope s = {call->runtime};
    einloom_tensor *slope = adjugate(&s, call->inputs[0], call->outputs[0]);
    return el_scope_give(&s, times_each(&s, cotangents[0], el_adjoint(&s, slope)), gradients);
}

static const einloom_rule det_rule = {"det",        1,           EINLOOM_NEEDS_ALL,
                                      det_evaluate, det_forward, det_backward};

/* a^-1, and zero where the sign is. */
static einloom_tensor *inverse_or_zero(el_scope *s, einloom_tensor *a, einloom_tensor *sign) {
    einloom_tensor *is_regular = el_is_positive(s, el_unary(s, EINLOOM_OP_ABS, el_plain(s, sign)));
    einloom_tensor *stand_in =
        times_each(s, el_complement(s, is_regular), el_pattern(s, a, 0, 1, 0));
    return times_each(s, is_regular,
                      el_inverse(s, el_add(s, times_each(s, is_regular, a), stand_in)));
}

static einloom_tensor *without_real_part(el_scope *s, einloom_tensor *x) {
    return el_subtract(s, x, el_real_part(s, x));
}

static einloom_status slogdet_evaluate(const einloom_rule_call *call, einloom_tensor **outputs) {
    return evaluate(call, true, outputs);
}

static einloom_status slogdet_forward(const einloom_rule_call *call,
                                      einloom_tensor *const *tangents,
                                      einloom_tensor **output_tangents) {
    el_scope s = {call->runtime};
    einloom_tensor *sign = call->outputs[0];
    einloom_tensor *rate =
        trace_of_product(&s, inverse_or_zero(&s, call->inputs[0], sign), tangents[0]);
    einloom_tensor *turn = el_multiply(&s, without_real_part(&s, rate), sign);
    return el_give_all(&s, 2, (einloom_tensor *[]){turn, el_real_part(&s, rate)}, output_tangents);
}

static einloom_status slogdet_backward(const einloom_rule_call *call,
                                       einloom_tensor *const *cotangents, const bool *wanted,
                                       einloom_tensor **gradients) {
    (void)wanted;
    el_scope s = {call->runtime};
    einloom_tensor *sign = call->outputs[0];
    einloom_tensor *of_turn = el_multiply(&s, cotangents[0], el_conjugate(&s, sign));
    einloom_tensor *of_rate = el_add(&s, cotangents[1], without_real_part(&s, of_turn));
    einloom_tensor *slope = el_adjoint(&s, inverse_or_zero(&s, call->inputs[0], sign));
    return el_scope_give(&s, times_each(&s, of_rate, slope), gradients);
}

static const einloom_rule slogdet_rule = {
    "slogdet", 2, EINLOOM_NEEDS_ALL, slogdet_evaluate, slogdet_forward, slogdet_backward};

einloom_status einloom_det(einloom_runtime *runtime, einloom_tensor *a,
                           einloom_tensor **determinant) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    a = el_square_operand(&s, a);
    return el_linalg_give(&s, "det", el_apply(&s, &det_rule, NULL, 0, 1, &a, NULL), determinant);
}

einloom_status einloom_slogdet(einloom_runtime *runtime, einloom_tensor *a, einloom_tensor **sign,
                               einloom_tensor **log_abs) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    a = el_square_operand(&s, a);
    einloom_tensor *values[2] = {0};
    el_apply(&s, &slogdet_rule, NULL, 0, 1, &a, values);
    return el_linalg_end(&s, "slogdet", 2, 2, values, (einloom_tensor * *[]){sign, log_abs});
}

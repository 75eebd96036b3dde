/* pinv and lstsq, through the SVD. The values above the cutoff are one multiplet and the rest
 * another, so their derivatives divide by no gap but the one at the cutoff. */
#include "ops/linalg/operands.h"
#include "ops/linalg/svd.h"

#include <math.h>

/* The pseudoinverse is `scaled_v` U^H. */
typedef struct {
    el_svd_factors svd;
    el_spectrum spectrum;
    einloom_tensor *scaled_v;
} inversion;

static inversion invert(el_scope *s, einloom_tensor *a, double cutoff) {
    if (isnan(cutoff))
        EL_REFUSE(s, EINLOOM_ERROR_ARGUMENT, "the cutoff is NaN");
    if (!a)
        return (inversion){0};
    int64_t extent = el_larger_extent(a);
    el_grouping grouping = {1, cutoff < 0 ? el_epsilon(a->layout.dtype) * (double)extent
                                          : fmin(cutoff, 1)};
    inversion found = {el_svd(s, a, (el_svd_request){.grouping = grouping})};
    found.spectrum = el_spectrum_of(s, found.svd.all_values, extent, grouping);
    found.spectrum.negligible = INFINITY;
    found.scaled_v =
        el_divide_by_pairs(s, &found.spectrum, EL_PAIR_INVERSES, found.svd.m, found.svd.v);
    return found;
}

einloom_status einloom_pinv(einloom_runtime *runtime, einloom_tensor *a, double cutoff,
                            einloom_tensor **inverse) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    inversion found = invert(&s, el_matrix_operand(&s, "a", a), cutoff);
    return el_linalg_give(&s, "pinv", el_times_adjoint(&s, found.scaled_v, found.svd.u), inverse);
}

static einloom_tensor *ranks_of(el_scope *s, const el_spectrum *spectrum) {
    const einloom_tensor *values = spectrum->values;
    einloom_tensor *ranks = values ? el_new(s, EINLOOM_I32, values, 1, 0, NULL) : NULL;
    for (int64_t i = 0; ranks && i < values->layout.elements; i++)
        ((int32_t *)ranks->data)[i / el_columns(values)] += spectrum->multiplets[i] >= 0;
    return ranks;
}

einloom_status einloom_lstsq(einloom_runtime *runtime, einloom_tensor *a, einloom_tensor *b,
                             double cutoff, einloom_tensor **x, einloom_tensor **residuals,
                             einloom_tensor **rank, einloom_tensor **singular_values) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    a = el_matrix_operand(&s, "a", a);
    einloom_tensor *side = el_right_side(&s, &a, b);
    inversion found = invert(&s, a, cutoff);
    einloom_tensor *solution =
        el_times(&s, found.scaled_v, el_adjoint_times(&s, found.svd.u, side));
    einloom_tensor *values[4] = {el_like_right_side(&s, solution, b)};
    if (residuals)
        values[1] = el_column_squares(&s, el_subtract(&s, side, el_times(&s, a, solution)));
    values[2] = ranks_of(&s, &found.spectrum);
    /* The diagonal of so wide a multiplet has the right first derivative only. */
    if (singular_values)
        values[3] = el_has_derivative(a) ? el_singular_values(&s, a) : found.svd.all_values;
    return el_linalg_end(&s, "lstsq", 4, 1, values,
                         (einloom_tensor * *[]){x, residuals, rank, singular_values});
}

/* Finding an upper factor's dependent columns, and dividing by the rest. */
#include "ops/linalg/echelon.h"

#include <math.h>

static einloom_tensor *square_part(el_scope *s, einloom_tensor *upper) {
    return upper ? el_narrow(s, upper, -1, 0, el_rows(upper)) : NULL;
}

einloom_tensor *el_column_scales(el_scope *s, einloom_tensor *upper) {
    einloom_tensor *sizes = el_unary(s, EINLOOM_OP_ABS, square_part(s, el_plain(s, upper)));
    if (!sizes || sizes->layout.elements == 0)
        return el_diagonal(s, sizes);
    return el_reduce(s, "...ij->...j", EINLOOM_OP_MAX, sizes);
}

einloom_tensor *el_sound_pivots(el_scope *s, einloom_tensor *upper, double tolerance) {
    einloom_tensor *pivots = el_diagonal(s, square_part(s, el_plain(s, upper)));
    einloom_tensor *least = el_scale(s, el_column_scales(s, upper), tolerance);
    return el_is_positive(s, el_subtract(s, el_unary(s, EINLOOM_OP_ABS, pivots), least));
}

el_echelon el_echelon_of(el_scope *s, einloom_tensor *upper) {
    double tolerance = 16 * sqrt((double)el_columns(upper)) * el_epsilon(upper->layout.dtype);
    einloom_tensor *sound = el_new_axis(s, el_sound_pivots(s, upper, tolerance), 1);
    einloom_tensor *dependent = el_complement(s, sound), *square = square_part(s, upper);
    einloom_tensor *kept = el_multiply(s, el_multiply(s, square, sound), el_swap(s, sound));
    einloom_tensor *ones = el_multiply(s, el_pattern(s, square, 0, 1, 0), dependent);
    einloom_tensor *below = el_multiply(s, el_pattern(s, square, 1, 0, 0), dependent);
    return (el_echelon){
        sound, el_add(s, kept, ones),
        el_add(s, el_pattern(s, upper, 0, 1, 1), el_widen(s, below, -1, 0, el_columns(upper)))};
}

einloom_tensor *el_echelon_divide(el_scope *s, const el_echelon *e, bool is_adjoint,
                                  einloom_tensor *x) {
    return el_solve_right(s, EL_TRIANGULAR(.is_upper = true, .is_adjoint = is_adjoint), e->square,
                          el_multiply(s, x, e->sound));
}

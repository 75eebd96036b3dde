/* The matrix exponential, by scaling, a Padé approximant and squaring. Its derivatives are those
 * of these steps. */
#include "ops/linalg/solve.h"

#include <math.h>

enum {
    DEGREE = 13
};

/* Up to this 1-norm, the approximant and its derivative are exact in double precision. */
#define LARGEST_NORM 4.0

/* c[0] + c[2] a^2 + ... + c[12] a^12, from the powers 0, 2, 4 and 6. */
static einloom_tensor *even_polynomial(el_scope *s, const double *c,
                                       einloom_tensor *const *powers) {
    einloom_tensor *low = el_scale(s, powers[0], c[0]), *high = NULL;
    for (int i = 1; i <= 3; i++) {
        low = el_add(s, low, el_scale(s, powers[i], c[2 * (size_t)i]));
        high = el_add(s, high, el_scale(s, powers[i], c[2 * i + 6]));
    }
    return el_add(s, low, el_times(s, powers[3], high));
}

static einloom_tensor *approximant(el_scope *s, einloom_tensor *a) {
    double c[DEGREE + 1] = {1};
    for (int j = 0; j < DEGREE; j++)
        c[j + 1] = c[j] * (DEGREE - j) / ((2 * DEGREE - j) * (j + 1));
    einloom_tensor *powers[4] = {el_pattern(s, a, 0, 1, 0), el_times(s, a, a)};
    for (int i = 2; i <= 3; i++)
        powers[i] = el_times(s, powers[i - 1], powers[1]);
    einloom_tensor *even = even_polynomial(s, c, powers);
    einloom_tensor *odd = el_times(s, a, even_polynomial(s, c + 1, powers));
    return el_solve(s, EL_GENERAL(), el_subtract(s, even, odd), el_add(s, even, odd));
}

static int halvings_needed(const einloom_tensor *stack, int64_t entry) {
    int64_t n = el_rows(stack);
    double norm = 0;
    for (int64_t column = entry * n; column < (entry + 1) * n; column++) {
        /* Dividing first keeps the sum finite. */
        double mean = 0;
        for (int64_t i = 0; i < n; i++)
            mean += cabs(el_get(stack, column * n + i) / (2 * (double)n));
        norm = fmax(norm, mean);
    }
    return norm > 0 ? (int)fmax(0, ceil(log2(norm) + log2(2 * (double)n / LARGEST_NORM))) : 0;
}

/* Each entry is halved as often as it needs, since more would cost it accuracy. */
static einloom_tensor *exponential_of(el_scope *s, einloom_tensor *a) {
    einloom_tensor *stack = el_finite_stack(s, a, EL_WHOLE);
    if (!stack)
        return NULL;
    einloom_dtype real = el_dtype_real(a->layout.dtype);
    einloom_tensor *counts = el_new_matrices(s, real, a, 1, 1);
    einloom_tensor *scales = el_new_matrices(s, real, a, 1, 1);
    int most = 0, fewest = INT32_MAX;
    for (int64_t entry = 0; scales && entry < scales->layout.elements; entry++) {
        int count = halvings_needed(stack, entry);
        el_set(counts, entry, count);
        el_set(scales, entry, ldexp(1, -count));
        most = count > most ? count : most;
        fewest = count < fewest ? count : fewest;
    }
    einloom_tensor *power = approximant(s, el_multiply(s, a, scales));
    for (int done = 0; done < most; done++) {
        einloom_tensor *factor = power;
        if (done >= fewest) {
            einloom_tensor *goes_on = el_is_positive(s, el_shift(s, counts, -done));
            factor = el_add(s, el_multiply(s, power, goes_on),
                            el_multiply(s, el_pattern(s, a, 0, 1, 0), el_complement(s, goes_on)));
        }
        power = el_times(s, power, factor);
    }
    return power;
}

einloom_status einloom_matrix_exp(einloom_runtime *runtime, einloom_tensor *a,
                                  einloom_tensor **exponential) {
    el_scope s = {0};
    el_linalg_begin(&s, runtime);
    return el_linalg_give(&s, "matrix_exp", exponential_of(&s, el_square_operand(&s, a)),
                          exponential);
}

/* The check on phases, and the recovery of cotangents within multiplets. */
#include "ops/linalg/gauge.h"

#include <math.h>

void el_require_phase_invariance(el_scope *s, const char *function, einloom_tensor *overlap,
                                 einloom_tensor *cotangent, einloom_tensor *other_cotangent) {
    if (!overlap || !el_dtype_is_complex(overlap->layout.dtype))
        return;
    einloom_tensor *rates = el_dense(s, el_diagonal(s, el_plain(s, overlap)));
    einloom_tensor *squares =
        el_dense(s, el_add(s, el_column_squares(s, el_plain(s, cotangent)),
                           el_column_squares(s, el_plain(s, other_cotangent))));
    double epsilon = el_epsilon(overlap->layout.dtype);
    int64_t k = el_rows(overlap);
    for (int64_t first = 0; squares && first < squares->layout.elements; first += k) {
        double largest = 0, rate = 0;
        for (int64_t i = first; i < first + k; i++) {
            largest = fmax(largest, creal(el_get(squares, i)));
            rate = fmax(rate, fabs(cimag(el_get(rates, i))));
        }
        /* Near a stationary point the cotangents may be all rounding, hence the absolute bound. */
        if (rate > pow(epsilon, 0.25) * sqrt(largest) && rate > cbrt(epsilon)) {
            el_fail_entry(s, overlap, first / k,
                          "has complex vectors whose phases are arbitrary, but the loss depends on "
                          "them: its gradient is ill-defined, as it is not gauge-invariant");
            el_prefix_message("%s", function);
            return;
        }
    }
}

static bool has_multiplets(const el_spectrum *spectrum) {
    const einloom_tensor *values = spectrum->values;
    for (int64_t i = 1; values && i < values->layout.elements; i++) {
        if (i % el_columns(values) && spectrum->multiplets[i] == spectrum->multiplets[i - 1])
            return true;
    }
    return false;
}

/* Plain C-ordered matrices, at one batch entry. */
typedef struct {
    const einloom_tensor *values, *stretch, *of_values;
    int64_t first, k;
} evidence;

static bool is_seen_as_products(const evidence *e, int64_t i, int64_t j) {
    double size = cabs(el_get(e->stretch, e->first + i * e->k + j)), mismatch = 0;
    for (int side = 0; side < 2; side++) {
        int64_t at = e->first + (side ? i : j) * (e->k + 1);
        double by_vectors = creal(el_get(e->stretch, at));
        double by_value = 2 * creal(el_get(e->values, at)) * creal(el_get(e->of_values, at));
        size += fabs(by_vectors);
        mismatch += fabs(by_vectors - by_value);
    }
    return mismatch <= sqrt(el_epsilon(e->values->layout.dtype)) * size;
}

einloom_tensor *el_hidden_cotangent(el_scope *s, const el_spectrum *spectrum,
                                    einloom_tensor *values, einloom_tensor *overlap,
                                    einloom_tensor *of_values) {
    if (!overlap || !of_values || !has_multiplets(spectrum))
        return NULL;
    int64_t k = el_rows(values);
    einloom_tensor *stretch = el_hermitian_part(s, overlap);
    evidence e = {el_dense(s, values), el_dense(s, stretch), el_dense(s, of_values), .k = k};
    einloom_tensor *weights = el_new(s, spectrum->values->layout.dtype, values, 0, 0, NULL);
    for (; weights && e.first < weights->layout.elements; e.first += k * k) {
        int64_t start = e.first / (k * k) * el_columns(spectrum->values);
        const int64_t *multiplets = spectrum->multiplets + start;
        for (int64_t pair = 0; pair < k * k; pair++) {
            int64_t i = pair / k, j = pair % k;
            if (i != j && multiplets[i] == multiplets[j] && multiplets[i] >= 0 &&
                is_seen_as_products(&e, i, j))
                el_set(weights, e.first + pair,
                       1 / (el_get(spectrum->values, start + i) +
                            el_get(spectrum->values, start + j)));
        }
    }
    return el_sylvester(s, values, 1, weights, stretch);
}

/* The arithmetic of a product, in f64, with the losses of precision that its settings allow. */
#include "base/half.h"
#include "blas.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double real, imag;
} number;

static number load(const void *data, element_type type, int64_t i) {
    const uint16_t *halves = data;
    const float *floats = data;
    const double *doubles = data;
    switch (type) {
    case F16:
        return (number){el_f16_to_float(halves[i])};
    case BF16:
        return (number){el_bf16_to_float(halves[i])};
    case F32:
        return (number){floats[i]};
    case F64:
        return (number){doubles[i]};
    case C64:
        return (number){floats[2 * i], floats[2 * i + 1]};
    default:
        return (number){doubles[2 * i], doubles[2 * i + 1]};
    }
}

static void store(void *data, element_type type, int64_t i, number value) {
    uint16_t *halves = data;
    float *floats = data;
    double *doubles = data;
    switch (type) {
    case F16:
        halves[i] = el_f16_from_float((float)value.real);
        break;
    case BF16:
        halves[i] = el_bf16_from_float((float)value.real);
        break;
    case F32:
        floats[i] = (float)value.real;
        break;
    case F64:
        doubles[i] = value.real;
        break;
    case C64:
        floats[2 * i] = (float)value.real;
        floats[2 * i + 1] = (float)value.imag;
        break;
    default:
        doubles[2 * i] = value.real;
        doubles[2 * i + 1] = value.imag;
    }
}

static number rounded_to(element_type type, number value) {
    union {
        uint16_t halves[1];
        float floats[2];
        double doubles[2];
    } element;
    store(&element, type, 0, value);
    return load(&element, type, 0);
}

/* TF32 keeps 10 of the 23 bits of an f32's fraction. */
static double to_tf32(double value) {
    return isfinite(value) ? el_float_from_bits((el_float_bits((float)value) + 0x1000) & ~0x1fffU)
                           : value;
}

static int64_t index_in(const matrix *x, int64_t batch, int64_t row, int64_t column) {
    return batch * x->stride +
           (x->op == PLAIN ? row + column * x->leading : column + row * x->leading);
}

static number load_input(const gemm *g, const matrix *x, int batch, int row, int column) {
    number value = load(x->data, x->type, index_in(x, batch, row, column));
    if (g->rounds_to_tf32 && (x->type == F32 || x->type == C64))
        value = (number){to_tf32(value.real), to_tf32(value.imag)};
    return (number){value.real, x->op == ADJOINT ? -value.imag : value.imag};
}

/* A real infinity must not meet an imaginary zero. */
static number multiply_add(const gemm *g, number x, number y, number sum) {
    if (g->sum_type != C64 && g->sum_type != C128)
        return (number){sum.real + x.real * y.real};
    return (number){sum.real + x.real * y.real - x.imag * y.imag,
                    sum.imag + x.real * y.imag + x.imag * y.real};
}

static number dot(const gemm *g, const number *row, const number *column) {
    number sum = {0};
    for (int i = 0; i < g->k; i++) {
        if (g->rounds_partial_sums && i == g->k / 2)
            sum = rounded_to(g->d.type, sum);
        sum = multiply_add(g, row[i], column[i], sum);
    }
    return sum;
}

static bool is_zero(number value) {
    return value.real == 0 && value.imag == 0;
}

static void compute_batch(const gemm *g, int batch, number *rows, number *column) {
    number alpha = load(g->alpha, g->sum_type, 0), beta = load(g->beta, g->sum_type, 0);
    for (int64_t i = 0; i < (int64_t)g->m * g->k; i++)
        rows[i] = load_input(g, &g->a, batch, (int)(i / g->k), (int)(i % g->k));
    for (int j = 0; j < g->n; j++) {
        for (int i = 0; i < g->k; i++)
            column[i] = load_input(g, &g->b, batch, i, j);
        for (int i = 0; i < g->m; i++) {
            number value = {0};
            if (!is_zero(alpha))
                value = multiply_add(g, alpha, dot(g, rows + (int64_t)i * g->k, column), value);
            if (!is_zero(beta))
                value = multiply_add(
                    g, beta, load(g->c.data, g->c.type, index_in(&g->c, batch, i, j)), value);
            store((void *)g->d.data, g->d.type, index_in(&g->d, batch, i, j), value);
        }
    }
}

void compute_gemm(const gemm *g) {
    number *column = host_memory(((size_t)g->m + 1) * (size_t)g->k * sizeof(number));
    for (int batch = 0; batch < g->batch_count; batch++)
        compute_batch(g, batch, column + g->k, column);
    free(column);
}

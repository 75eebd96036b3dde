/* Register tiles of a matrix product. A is broadcast from any strides and B is read in vectors, so
 * one kernel serves operands that are packed and operands that are read in place. */
#include "cpu/simd/element.h"

/* The accumulators, a row of B and one broadcast must fit the registers. Each row also takes a
 * general register. */
#define ROWS_FITTING(vectors) ((EL_VECTOR_REGISTERS - 1 - (vectors)) / (vectors))
#define MAX_ROWS(vectors)                                                                          \
    (EL_VECTOR_REGISTERS == 16 && (vectors) == 4                                                   \
         ? 0                                                                                       \
         : (ROWS_FITTING(vectors) < EL_MAX_TILE_ROWS ? ROWS_FITTING(vectors) : EL_MAX_TILE_ROWS) / \
               PARTS)

typedef struct {
    int rows, vectors;
} shape;

typedef product_sum accumulators[EL_MAX_TILE_ROWS][EL_MAX_TILE_VECTORS];

INLINE void accumulate(accumulators sums, shape size, bool partial, el_tile *tile,
                       char *const *data) {
    const char *a_rows[EL_MAX_TILE_ROWS];
    UNROLL
    for (int i = 0; i < size.rows; i++)
        a_rows[i] = data[EL_A] + tile->a_rows[i];
    const char *b = data[EL_B];
    prefix last = e_prefix(tile->last_lanes);
    el_prefetch prefetch = tile->prefetch;
    int64_t a_at = 0, b_at = 0, left = tile->depth;
    do {
        el_prefetch_tick(&prefetch);
        vec b_row[EL_MAX_TILE_VECTORS];
        UNROLL
        for (int v = 0; v < size.vectors; v++) {
            const char *from = b + b_at + v * sizeof(vec);
            b_row[v] = partial && v == size.vectors - 1 ? v_load_prefix(from, last) : v_load(from);
        }
        UNROLL
        for (int i = 0; i < size.rows; i++) {
            const real *a = (const real *)(a_rows[i] + a_at);
            UNROLL
            for (int v = 0; v < size.vectors; v++)
                sums[i][v].by_real += v_splat(a[0]) * b_row[v];
            UNROLL
            for (int v = 0; EL_COMPLEX && v < size.vectors; v++)
                sums[i][v].by_imag += v_splat(a[1]) * b_row[v];
        }
        a_at += tile->a_step;
        b_at += tile->b_step;
    } while (--left);
    tile->prefetch = prefetch;
}

typedef enum {
    OVERWRITE,
    STREAM,
    ADD
} store_mode;

INLINE void store(accumulators sums, shape size, store_mode mode, const el_tile *tile, char *out) {
    product_signs signs = signs_for(tile->conjugate_a, tile->conjugate_b);
    vec alpha = v_splat(scalar_real(tile->alpha)), beta = v_splat(scalar_real(tile->beta));
    prefix last = e_prefix(tile->last_lanes);
    const int64_t *out_rows = tile->out_rows;
    UNROLL
    for (int i = 0; i < size.rows; i++) {
        char *row = out + out_rows[i];
        UNROLL
        for (int v = 0; v < size.vectors; v++) {
            char *to = row + v * sizeof(vec);
            vec value = alpha * product_value(sums[i][v], signs);
            if (mode == STREAM)
                v_stream(to, value);
            else if (v < size.vectors - 1)
                v_store(to, mode == ADD ? value + beta * v_load(to) : value);
            else
                v_store_prefix(to, mode == ADD ? value + beta * v_load_prefix(to, last) : value,
                               last);
        }
    }
}

INLINE void multiply(shape size, el_tile *tile) {
    if (size.rows > MAX_ROWS(size.vectors))
        return;
    for (int64_t repeat = 0; repeat < tile->repeats; repeat++) {
        char *data[EL_B + 1];
        UNROLL
        for (int slot = 0; slot <= EL_B; slot++)
            data[slot] = tile->data[slot] + repeat * tile->repeat_step.slot[slot];
        accumulators sums;
        UNROLL
        for (int i = 0; i < size.rows; i++) {
            UNROLL
            for (int v = 0; v < size.vectors; v++)
                sums[i][v] = (product_sum){{0}, {0}};
        }
        /* A masked load takes an arithmetic port, so whole vectors have a loop of their own. */
        if (tile->last_lanes == LANES)
            accumulate(sums, size, false, tile, data);
        else
            accumulate(sums, size, true, tile, data);
        if (tile->beta.real != 0)
            store(sums, size, ADD, tile, data[EL_OUT]);
        else if (EL_VECTOR_BYTES == EL_MAX_VECTOR_BYTES && tile->stream)
            store(sums, size, STREAM, tile, data[EL_OUT]);
        else
            store(sums, size, OVERWRITE, tile, data[EL_OUT]);
    }
}

#define EACH_ROW_COUNT(F, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v) F(6, v) F(7, v) F(8, v)
#define DEFINE(rows, vectors)                            \
    static void tile_##rows##x##vectors(el_tile *tile) { \
        multiply((shape){rows, vectors}, tile);          \
    }
#define NAME(rows, vectors) tile_##rows##x##vectors,

EACH_ROW_COUNT(DEFINE, 1)
EACH_ROW_COUNT(DEFINE, 2)
EACH_ROW_COUNT(DEFINE, 3)
EACH_ROW_COUNT(DEFINE, 4)

const el_tile_kernels EL_KERNEL_EXPORT(tile) = {
    {MAX_ROWS(1), MAX_ROWS(2), MAX_ROWS(3), MAX_ROWS(4)},
    {{EACH_ROW_COUNT(NAME, 1)},
     {EACH_ROW_COUNT(NAME, 2)},
     {EACH_ROW_COUNT(NAME, 3)},
     {EACH_ROW_COUNT(NAME, 4)}}};

/* What the ordinary and the tropical tile kernels share. Each defines SPARE_REGISTERS first. */
#ifndef EL_CPU_KERNELS_TILE_PARTS_H
#define EL_CPU_KERNELS_TILE_PARTS_H

#include "cpu/simd/element.h"

/* The accumulators, a row of B and the spare ones must fit the registers. Each row also takes a
 * general register. */
#define ROWS_FITTING(vectors) ((EL_VECTOR_REGISTERS - SPARE_REGISTERS - (vectors)) / (vectors))
#define MAX_ROWS(vectors)                                                                          \
    (EL_VECTOR_REGISTERS == 16 && (vectors) == 4                                                   \
         ? 0                                                                                       \
         : (ROWS_FITTING(vectors) < EL_MAX_TILE_ROWS ? ROWS_FITTING(vectors) : EL_MAX_TILE_ROWS) / \
               PARTS)

/* Constant in each instance of an inner loop. */
typedef struct {
    int rows, vectors;
    bool partial;
} shape;

typedef struct {
    const char *a[EL_MAX_TILE_ROWS], *b[EL_MAX_TILE_VECTORS];
    int64_t a_at, b_at;
    prefix first;
} sources;

INLINE vec load_b(shape size, const sources *from, int v) {
    return size.partial ? v_load_prefix(from->b[v] + from->b_at, from->first)
                        : v_load(from->b[v] + from->b_at);
}

/* Where a tile goes. */
typedef struct {
    char *out;
    const int64_t *rows;
    const el_column *columns;
} target;

INLINE void prefetch_tile(shape size, target to) {
    UNROLL
    for (int i = 0; i < size.rows; i++) {
        const char *row = to.out + to.rows[i];
        UNROLL
        for (int v = 0; v < size.vectors; v += EL_MAX_VECTOR_BYTES / EL_VECTOR_BYTES)
            __builtin_prefetch(row + to.columns[v].out);
        __builtin_prefetch(row + to.columns[size.vectors - 1].out +
                           (size.partial ? 0 : sizeof(vec) - 1));
    }
}

static inline void pack(const el_tiles *tiles, const el_unpacked *from) {
    const el_column *origins = from->columns, *targets = tiles->columns;
    prefix first = e_prefix(tiles->lanes);
    bool whole = tiles->lanes == LANES;
    for (int64_t k = 0, count = from->column_count; k < tiles->depth; k++) {
        const char *row = from->b + k * from->b_step;
        char *packed = tiles->data[EL_B] + k * tiles->b_step;
        for (int64_t i = 0; i < count; i++)
            v_store(packed + targets[i].b,
                    whole ? v_load(row + origins[i].b) : v_load_prefix(row + origins[i].b, first));
    }
}

#define EACH_ROW_COUNT(F, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v) F(6, v) F(7, v) F(8, v)
#define EACH_SHAPE(F) \
    EACH_ROW_COUNT(F, 1) EACH_ROW_COUNT(F, 2) EACH_ROW_COUNT(F, 3) EACH_ROW_COUNT(F, 4)
#define SHAPE_TABLE(F)                                                            \
    {                                                                             \
        {EACH_ROW_COUNT(F, 1)}, {EACH_ROW_COUNT(F, 2)}, {EACH_ROW_COUNT(F, 3)}, { \
            EACH_ROW_COUNT(F, 4)                                                  \
        }                                                                         \
    }

#define DEFINE_TILE(rows, vectors)                         \
    static void tile_##rows##x##vectors(el_tiles *tiles) { \
        multiply(rows, vectors, tiles);                    \
    }
#define NAME_TILE(rows, vectors) tile_##rows##x##vectors,

/* Makes a kernel of each shape from the file's multiply(rows, vectors, tiles). */
#define EXPORT_TILES(file)                           \
    EACH_SHAPE(DEFINE_TILE)                          \
    const el_tile_kernels EL_KERNEL_EXPORT(file) = { \
        {MAX_ROWS(1), MAX_ROWS(2), MAX_ROWS(3), MAX_ROWS(4)}, SHAPE_TABLE(NAME_TILE), pack}

#endif

/* The product of two tiles on NVIDIA's tensor cores. Eight warps lie four by two, and each covers
 * its share with fragments of FRAGMENT_ROWS by 8. In the PTX manual's layouts a lane's quad picks a
 * row of A and C or a column of B, and its place in the quad picks k, or two columns of C. */
#define QUAD (THREAD % 32 / 4)
#define IN_QUAD (THREAD % 4)
#define WARP_ROW (THREAD / 64 * (ROWS / 4))
#define WARP_COLUMN (THREAD / 32 % 2 * (COLUMNS / 2))

#if BITS == 64
#define FRAGMENT_ROWS 8
#else
#define FRAGMENT_ROWS 16
#endif
#define FRAGMENT_SUMS (FRAGMENT_ROWS / 4)
#define DOWN (ROWS / 4 / FRAGMENT_ROWS)
#define ACROSS (COLUMNS / 2 / 8)
#define SUMS (DOWN * ACROSS * FRAGMENT_SUMS)

FUNCTION int row_of(int sum) {
    return WARP_ROW + sum / FRAGMENT_SUMS / ACROSS * FRAGMENT_ROWS + sum % FRAGMENT_SUMS / 2 * 8 +
           QUAD;
}

FUNCTION int column_of(int sum) {
    return WARP_COLUMN + sum / FRAGMENT_SUMS % ACROSS * 8 + 2 * IN_QUAD + sum % 2;
}

/* k is innermost, and the extra cells put each quad on banks of its own. */
#define LINE (DEPTH + (BITS == 64 ? 4 : 8))
#define CELLS(width) ((width)*LINE)
#define CELL(width, index, k) ((index)*LINE + (k))
#define PADDING_CELL(slot) 0

#if BITS == 64

typedef double cell;

#ifdef __CUDA_ARCH__
FUNCTION void mma_m8n8k4_f64(double *c, double a, double b) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(c[0]), "+d"(c[1])
                 : "d"(a), "d"(b));
}
#endif

FUNCTION void multiply_tiles(number *sums, const cell *a, const cell *b) {
    UNROLL
    for (int step = 0; step < DEPTH; step += 4) {
        UNROLL
        for (int i = 0; i < DOWN * ACROSS; i++)
            mma_m8n8k4_f64(sums + 2 * i,
                           a[CELL(ROWS, WARP_ROW + i / ACROSS * 8 + QUAD, step + IN_QUAD)],
                           b[CELL(COLUMNS, WARP_COLUMN + i % ACROSS * 8 + QUAD, step + IN_QUAD)]);
    }
}

#else

typedef u16 cell;

#ifdef __CUDA_ARCH__
#define MMA(type, c, a, b)                                                         \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "    \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+f"((c)[0]), "+f"((c)[1]), "+f"((c)[2]), "+f"((c)[3])          \
                 : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))
#define mma_m16n8k16_f16(c, a, b) MMA("f16", c, a, b)
#define mma_m16n8k16_bf16(c, a, b) MMA("bf16", c, a, b)
#endif

FUNCTION u32 pair_at(const cell *tile, int index, int k) {
    return tile[CELL(0, index, k)] | (u32)tile[CELL(0, index, k + 1)] << 16;
}

FUNCTION void multiply_tiles(number *sums, const cell *a, const cell *b) {
    UNROLL
    for (int step = 0; step < DEPTH; step += 16) {
        int k = step + 2 * IN_QUAD;
        UNROLL
        for (int i = 0; i < DOWN * ACROSS; i++) {
            int row = WARP_ROW + i / ACROSS * 16 + QUAD;
            int column = WARP_COLUMN + i % ACROSS * 8 + QUAD;
            u32 left[4] = {pair_at(a, row, k), pair_at(a, row + 8, k), pair_at(a, row, k + 8),
                           pair_at(a, row + 8, k + 8)};
            u32 right[2] = {pair_at(b, column, k), pair_at(b, column, k + 8)};
            if (BYTE(DTYPES, A) == EINLOOM_F16)
                mma_m16n8k16_f16(sums + 4 * i, left, right);
            else
                mma_m16n8k16_bf16(sums + 4 * i, left, right);
        }
    }
}

#endif

FUNCTION cell load_cell(PARAMETERS p, int slot, const void *data, offset at) {
    return ELEMENTS(cell, data)[at];
}

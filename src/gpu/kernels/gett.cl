/* A contraction as a matrix product whose rows, columns and sums are each any loops. A block works
 * out the offsets of its ROWS by COLUMNS tile once, and then passes DEPTH terms at a time through
 * shared memory, loading the next into registers meanwhile. tile_fma or tile_mma multiplies them.
 */
#define LOADS(width) (((width)*DEPTH + THREADS - 1) / THREADS)

/* The cell that a thread moves in its ith turn. Past a small tile's end, `k` is DEPTH or more. */
typedef struct {
    int index, k;
} position;

FUNCTION position position_of(int width, bool along_sums, int i) {
    int flat = THREAD + i * THREADS;
    position along_index = {flat % width, flat / width}, along_k = {flat / DEPTH, flat % DEPTH};
    return along_sums && flat < width * DEPTH ? along_k : along_index;
}

FUNCTION void fetch(PARAMETERS p, int slot, int width, GLOBAL const void *data, offset base,
                    LOCAL const offset *indices, LOCAL const offset *terms, cell *cells) {
    UNROLL
    for (int i = 0; i < LOADS(width); i++) {
        position at = position_of(width, p->shape.along_sums[slot], i);
        offset index = indices[at.index], term = at.k < DEPTH ? terms[at.k] : PADDING;
        cells[i] = PADDING_CELL(slot);
        if (index != PADDING && term != PADDING)
            cells[i] = load_cell(p, slot, data, base + index + term);
    }
}

FUNCTION void share(PARAMETERS p, int slot, int width, const cell *cells, LOCAL cell *tile) {
    UNROLL
    for (int i = 0; i < LOADS(width); i++) {
        position at = position_of(width, p->shape.along_sums[slot], i);
        if (at.k < DEPTH)
            tile[CELL(width, at.index, at.k)] = cells[i];
    }
}

/* The first `count` threads each note one index's offsets in two tensors. */
FUNCTION void tabulate(PARAMETERS p, int group, offset first, offset end, int count, int slot,
                       LOCAL offset *table, int other_slot, LOCAL offset *other_table) {
    if (THREAD < count) {
        offsets place = locate_before(p, group, first + THREAD, end);
        table[THREAD] = place.at[slot];
        other_table[THREAD] = place.at[other_slot];
    }
}

KERNEL {
    PARAMETERS p = GIVEN_PARAMETERS;
    SHARED cell a_tile[CELLS(ROWS)] ALIGNED, b_tile[CELLS(COLUMNS)] ALIGNED;
    SHARED offset a_rows[ROWS], out_rows[ROWS], b_columns[COLUMNS], out_columns[COLUMNS];
    SHARED offset a_terms[DEPTH], b_terms[DEPTH];

    /* The side with fewer tiles runs the faster, so that the other is read from memory once. */
    offset part = (offset)(p->first_block + BLOCK);
    offset down = tiles_of(SIZE(EL_ROWS), ROWS), across = tiles_of(SIZE(EL_COLUMNS), COLUMNS);
    offset fast = take_digit(&part, down < across ? down : across);
    offset slow = take_digit(&part, down < across ? across : down);
    offsets batch = locate(p, EL_BATCH, take_digit(&part, SIZE(EL_BATCH)));
    offset length = (offset)p->shape.part_length, first = part * length;
    offset end = SIZE(EL_SUMS) - first < length ? SIZE(EL_SUMS) : first + length;
    tabulate(p, EL_ROWS, (down < across ? fast : slow) * ROWS, SIZE(EL_ROWS), ROWS, A, a_rows, OUT,
             out_rows);
    tabulate(p, EL_COLUMNS, (down < across ? slow : fast) * COLUMNS, SIZE(EL_COLUMNS), COLUMNS, B,
             b_columns, OUT, out_columns);
    tabulate(p, EL_SUMS, first, end, DEPTH, A, a_terms, B, b_terms);
    number sums[SUMS];
    UNROLL
    for (int i = 0; i < SUMS; i++)
        sums[i] = neutral(SEMIRING_SUM);
    BARRIER();

    cell a_cells[LOADS(ROWS)], b_cells[LOADS(COLUMNS)];
    fetch(p, A, ROWS, a, batch.at[A], a_rows, a_terms, a_cells);
    fetch(p, B, COLUMNS, b, batch.at[B], b_columns, b_terms, b_cells);
    do {
        BARRIER();
        share(p, A, ROWS, a_cells, a_tile);
        share(p, B, COLUMNS, b_cells, b_tile);
        first += DEPTH;
        tabulate(p, EL_SUMS, first, end, DEPTH, A, a_terms, B, b_terms);
        BARRIER();
        fetch(p, A, ROWS, a, batch.at[A], a_rows, a_terms, a_cells);
        fetch(p, B, COLUMNS, b, batch.at[B], b_columns, b_terms, b_cells);
        multiply_tiles(sums, a_tile, b_tile);
    } while (first < end);

    factors by = read_factors(p, alpha, beta, weight);
    offset base = batch.at[OUT] + part * (offset)p->shape.part_stride;
    UNROLL
    for (int i = 0; i < SUMS; i++) {
        offset row = out_rows[row_of(i)], column = out_columns[column_of(i)];
        if (row != PADDING && column != PADDING)
            store(p, out, base + row + column, by, sums[i]);
    }
}

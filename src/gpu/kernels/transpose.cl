/* A permutation through a square tile in shared memory: it is read along EL_ROWS, which start with
 * the input's innermost loop, and written along EL_COLUMNS, which start with the output's. */
#define PASS (THREADS / ROWS)

KERNEL {
    PARAMETERS p = GIVEN_PARAMETERS;
    SHARED offset sources[2][ROWS], targets[2][ROWS];
    /* The odd length spreads a column over all banks. */
    SHARED number tile[ROWS][ROWS + 1];
    offset block = (offset)(p->first_block + BLOCK);
    offset column_tile = take_digit(&block, tiles_of(SIZE(EL_COLUMNS), ROWS));
    int inner = THREAD % ROWS, outer = THREAD / ROWS;
    if (outer < 2) {
        int group = outer == 0 ? EL_ROWS : EL_COLUMNS;
        offsets place =
            locate_before(p, group, (outer == 0 ? block : column_tile) * ROWS + inner, SIZE(group));
        sources[outer][inner] = place.at[A];
        targets[outer][inner] = place.at[OUT];
    }
    BARRIER();
    UNROLL
    for (int i = 0; i < ROWS / PASS; i++) {
        offset row = sources[0][inner], column = sources[1][outer + i * PASS];
        if (row != PADDING && column != PADDING)
            tile[outer + i * PASS][inner] = load_input(p, A, a, row + column);
    }
    BARRIER();
    factors by = read_factors(p, alpha, beta, weight);
    UNROLL
    for (int i = 0; i < ROWS / PASS; i++) {
        offset row = targets[0][outer + i * PASS], column = targets[1][inner];
        if (row != PADDING && column != PADDING)
            store(p, out, row + column, by, tile[inner][outer + i * PASS]);
    }
}

/* The product of two tiles by multiply-adds. ACROSS threads lie along the columns, which a thread
 * takes at that distance, so that stores coalesce. Its rows are neighbours, and read as vectors. */
typedef number cell;

#define ACROSS (COLUMNS < 16 ? COLUMNS : ROWS < 16 ? THREADS : 16)
#define OWN_COLUMNS (COLUMNS / ACROSS)
#define OWN_ROWS (ROWS * ACROSS / THREADS)
#define SUMS (OWN_ROWS * OWN_COLUMNS)

/* The extra 16 bytes keep lines aligned, but on different banks. */
#define LINE(width) ((width) + 16 / (int)sizeof(cell))
#define CELLS(width) (DEPTH * LINE(width))
#define CELL(width, index, k) ((k)*LINE(width) + (index))

#define load_cell load_input
/* Past the end of a sum both cells are padding, and their product must change nothing. */
#define PADDING_CELL(slot) neutral((slot) == A ? SEMIRING_SUM : SEMIRING_PRODUCT)

FUNCTION int row_of(int sum) {
    return THREAD / ACROSS * OWN_ROWS + sum / OWN_COLUMNS;
}

FUNCTION int column_of(int sum) {
    return THREAD % ACROSS + sum % OWN_COLUMNS * ACROSS;
}

FUNCTION void multiply_tiles(number *sums, LOCAL const cell *a, LOCAL const cell *b) {
    UNROLL
    for (int k = 0; k < DEPTH; k++) {
        number right[OWN_COLUMNS];
        UNROLL
        for (int j = 0; j < OWN_COLUMNS; j++)
            right[j] = b[CELL(COLUMNS, column_of(j), k)];
        UNROLL
        for (int i = 0; i < SUMS; i += OWN_COLUMNS) {
            number left = a[CELL(ROWS, row_of(i), k)];
            UNROLL
            for (int j = 0; j < OWN_COLUMNS; j++)
                sums[i + j] = take_product(left, right[j], sums[i + j]);
        }
    }
}

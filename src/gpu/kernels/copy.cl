/* A permutation that keeps the innermost loop; or, with no input, a scaling. A block takes ROWS
 * elements of EL_ROWS, and each thread loads all of its own before it stores one. */
#define EACH (ROWS / THREADS)

KERNEL {
    PARAMETERS p = GIVEN_PARAMETERS;
    offset first = (offset)(p->first_block + BLOCK) * ROWS + THREAD, targets[EACH];
    factors by = read_factors(p, alpha, beta, weight);
    bool has_input = p->shape.input_count > 0;
    if (!has_input && equals(by.beta, 1))
        return;
    number values[EACH];
    UNROLL
    for (int i = 0; i < EACH; i++) {
        offsets place = locate_before(p, EL_ROWS, first + i * THREADS, SIZE(EL_ROWS));
        targets[i] = place.at[OUT];
        values[i] = make(0, 0);
        if (has_input && targets[i] != PADDING)
            values[i] = load_input(p, A, a, place.at[A]);
    }
    /* A scaling has no value, so even an infinite alpha must add nothing. */
    by.alpha = has_input ? by.alpha : make(0, 0);
    UNROLL
    for (int i = 0; i < EACH; i++) {
        if (targets[i] != PADDING)
            store(p, out, targets[i], by, values[i]);
    }
}

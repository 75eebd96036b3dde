/* A reduction, or a contraction with nothing to reuse. `lanes` threads share each element of
 * EL_ROWS, take turns through EL_SUMS, and join their results in a fixed order. */
#define FAN_IN 16

#if INPUTS == 1
#define FOLD BINARY(A)
#else
#define FOLD SEMIRING_SUM
#endif

FUNCTION number fold_terms(PARAMETERS p, GLOBAL const void *a, GLOBAL const void *b, offsets place,
                           offset first, offset end) {
    number folded = neutral(FOLD);
    _Pragma("unroll 4") for (offset k = first; k < end; k += p->shape.lanes) {
        offsets term = locate(p, EL_SUMS, k);
        number value = load_input(p, A, a, place.at[A] + term.at[A]);
#if INPUTS == 1
        folded = combine(FOLD, folded, value);
#else
        folded = take_product(value, load_input(p, B, b, place.at[B] + term.at[B]), folded);
#endif
    }
    return folded;
}

KERNEL {
    PARAMETERS p = GIVEN_PARAMETERS;
    SHARED number results[THREADS];
    int lanes = p->shape.lanes, rows = THREADS / lanes;
    bool along_sums = p->shape.along_sums[A];
    int lane = along_sums ? THREAD % lanes : THREAD / rows, next_lane = along_sums ? 1 : rows;
    offset part = (offset)(p->first_block + BLOCK);
    offset row = take_digit(&part, tiles_of(SIZE(EL_ROWS), rows)) * rows +
                 (along_sums ? THREAD / lanes : THREAD % rows);
    offsets place = locate_before(p, EL_ROWS, row, SIZE(EL_ROWS));
    offset length = (offset)p->shape.part_length, first = part * length;
    offset end = SIZE(EL_SUMS) - first < length ? SIZE(EL_SUMS) : first + length;
    number folded = fold_terms(p, a, b, place, first + lane, place.at[OUT] == PADDING ? 0 : end);

    results[THREAD] = folded;
    BARRIER();
    if (lane < FAN_IN) {
        for (int step = FAN_IN; step < lanes; step += FAN_IN)
            folded = combine(FOLD, folded, results[THREAD + step * next_lane]);
        results[THREAD] = folded;
    }
    BARRIER();
    if (lane > 0 || place.at[OUT] == PADDING)
        return;
    for (int step = 1; step < lanes && step < FAN_IN; step++)
        folded = combine(FOLD, folded, results[THREAD + step * next_lane]);
    store(p, out, place.at[OUT] + part * (offset)p->shape.part_stride,
          read_factors(p, alpha, beta, weight), folded);
}

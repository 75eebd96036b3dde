/* Arithmetic on partial sums: dense, on the host, and of no half type. None of it can fail, so it
 * may be done while messages are under way. Python's _parts.py gives the same bits. */
#ifndef EL_MPI_SUMS_H
#define EL_MPI_SUMS_H

#include <einloom.h>

/* The exponent of a rescaled zero, which must not pull a sum's up. */
#define EL_EXPONENT_OF_ZERO (-(INT64_C(1) << 62))

typedef struct {
    einloom_dtype dtype; /* of a real number: a complex one counts as two */
    einloom_semiring semiring;
} el_rule;

/* Stands for its numbers times 2^exponent. */
typedef struct {
    void *data;
    int64_t bytes, exponent;
} el_numbers;

/* The sum takes the place of `left`, and its exponent is returned. `right` may be overwritten. */
int64_t el_join(el_rule rule, el_numbers left, el_numbers right);

/* Of floating-point numbers. NaN if any is. */
double el_largest_magnitude(el_rule rule, el_numbers numbers);

/* Brings the largest magnitude near 1, and returns the exponent that goes with that. */
int64_t el_normalize(el_rule rule, el_numbers numbers);

#endif

/* The operations and constants of each semiring. */
#ifndef EL_EXPR_SEMIRING_H
#define EL_EXPR_SEMIRING_H

#include "base/dtype.h"

#include <einloom/einsum.h>
#include <einloom/primitives.h>

/* Whether the sum is a max or a min. */
static inline bool el_is_tropical(einloom_semiring semiring) {
    return semiring != EINLOOM_SEMIRING_PLUS_TIMES;
}

static inline einloom_binary_op el_semiring_sum(einloom_semiring semiring) {
    if (!el_is_tropical(semiring))
        return EINLOOM_OP_ADD;
    return semiring == EINLOOM_SEMIRING_MIN_PLUS ? EINLOOM_OP_MIN : EINLOOM_OP_MAX;
}

static inline einloom_binary_op el_semiring_product(einloom_semiring semiring) {
    bool adds = semiring == EINLOOM_SEMIRING_MAX_PLUS || semiring == EINLOOM_SEMIRING_MIN_PLUS;
    return adds ? EINLOOM_OP_ADD : EINLOOM_OP_MULTIPLY;
}

/* As Python and tuning files spell it. */
const char *el_semiring_name(einloom_semiring semiring);

/* What a sum starts from: it changes no number of the type. */
el_scalar el_semiring_neutral(einloom_semiring semiring, einloom_dtype dtype);

/* The sum of no terms. Only in max-times, where it is 0, does it differ from the above. */
el_scalar el_semiring_zero(einloom_semiring semiring, einloom_dtype dtype);

#endif

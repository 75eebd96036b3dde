/* The names and constants of the semirings. */
#include "expr/semiring.h"

#include <math.h>

const char *el_semiring_name(einloom_semiring semiring) {
    static const char *const names[] = {[EINLOOM_SEMIRING_PLUS_TIMES] = "plus-times",
                                        [EINLOOM_SEMIRING_MAX_PLUS] = "max-plus",
                                        [EINLOOM_SEMIRING_MIN_PLUS] = "min-plus",
                                        [EINLOOM_SEMIRING_MAX_TIMES] = "max-times"};
    return names[semiring];
}

el_scalar el_semiring_neutral(einloom_semiring semiring, einloom_dtype dtype) {
    if (!el_is_tropical(semiring))
        return EL_ZERO;
    bool is_lowest = el_semiring_sum(semiring) == EINLOOM_OP_MAX;
    if (!el_dtype_is_integer(dtype))
        return (el_scalar){.real = is_lowest ? -INFINITY : INFINITY};
    int64_t highest = dtype == EINLOOM_I32 ? INT32_MAX : INT64_MAX;
    int64_t value = is_lowest ? -highest - 1 : highest;
    return (el_scalar){.real = (double)value, .integer = value};
}

el_scalar el_semiring_zero(einloom_semiring semiring, einloom_dtype dtype) {
    return semiring == EINLOOM_SEMIRING_MAX_TIMES ? EL_ZERO : el_semiring_neutral(semiring, dtype);
}

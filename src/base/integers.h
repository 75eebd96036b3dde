/* Small arithmetic helpers. Divisors are positive and dividends are not negative. */
#ifndef EL_BASE_INTEGERS_H
#define EL_BASE_INTEGERS_H

#include <stdint.h>

static inline int64_t el_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t el_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Unlike fmin and fmax, these need no call, and make no promise about NaN. */
static inline double el_least(double a, double b) {
    return a < b ? a : b;
}

static inline double el_most(double a, double b) {
    return a > b ? a : b;
}

static inline int64_t el_abs(int64_t a) {
    return a < 0 ? -a : a;
}

static inline int64_t el_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t el_round_up(int64_t a, int64_t multiple) {
    return el_ceil_div(a, multiple) * multiple;
}

#endif

/* Spreads the prefetching of a list of cache lines evenly over a stretch of work. In bursts, the
 * core would stall on its few line-fill buffers while its arithmetic units stood idle. */
#ifndef EL_CPU_KERNELS_PREFETCH_H
#define EL_CPU_KERNELS_PREFETCH_H

#include <stdint.h>

#define EL_PREFETCH_UNIT (INT64_C(1) << 32)

/* Addresses that need not be valid. */
typedef struct {
    const uintptr_t *addresses;
    int64_t count;
} el_lines;

/* Each step asks for exactly one line, with no branch to mispredict. So a slow pace repeats lines,
 * and a fast one leaves some to the hardware. Kernels work on a local copy, in registers. */
typedef struct {
    const uintptr_t *addresses;
    int64_t rate, done; /* in units of 1 / EL_PREFETCH_UNIT */
} el_pace;

static inline el_pace el_pace_over(el_lines lines, int64_t steps) {
    static const uintptr_t harmless = (uintptr_t)&harmless;
    if (!lines.count)
        return (el_pace){&harmless, 0, 0};
    return (el_pace){lines.addresses, lines.count * EL_PREFETCH_UNIT / steps, 0};
}

static inline __attribute__((always_inline)) void el_pace_step(el_pace *pace, int steps) {
    uintptr_t line = pace->addresses[(uint64_t)pace->done / EL_PREFETCH_UNIT];
    /* Into the second-level cache: the first holds the work in hand. */
    __builtin_prefetch((const void *)line, 0, 2); // NOLINT(*-int-to-ptr)
    pace->done += steps * pace->rate;
}

/* A pace that keeps up, by taking as many steps in each tick as that needs. */
typedef struct {
    el_pace pace;
    int64_t steps;
} el_prefetch;

/* The result may be ticked at most `ticks` times. */
static inline el_prefetch el_prefetch_over(el_lines lines, int64_t ticks) {
    int64_t steps = lines.count ? (lines.count - 1) / ticks + 1 : 0;
    return (el_prefetch){el_pace_over(lines, ticks * steps), steps};
}

static inline __attribute__((always_inline)) void el_prefetch_tick(el_prefetch *prefetch) {
    for (int64_t i = prefetch->steps; i > 0; i--)
        el_pace_step(&prefetch->pace, 1);
}

#endif

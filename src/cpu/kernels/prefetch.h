/* Spreads the prefetching of a list of cache lines evenly over a stretch of work. In bursts, the
 * core would stall on its few line-fill buffers while its arithmetic units stood idle. */
#ifndef EL_CPU_KERNELS_PREFETCH_H
#define EL_CPU_KERNELS_PREFETCH_H

#include <stdint.h>

#define EL_PREFETCH_UNIT (INT64_C(1) << 32)

/* All zero prefetches nothing. Kernels work on a local copy, which stays in registers. */
typedef struct {
    const uintptr_t *next;
    int64_t rate; /* lines per tick, in units of 1 / EL_PREFETCH_UNIT */
    int64_t credit;
} el_prefetch;

/* Addresses that need not be valid. */
typedef struct {
    const uintptr_t *addresses;
    int64_t count;
} el_lines;

/* The result may be ticked at most `ticks` times. */
static inline el_prefetch el_prefetch_over(el_lines lines, int64_t ticks) {
    int64_t rate = lines.count ? lines.count * EL_PREFETCH_UNIT / ticks : 0;
    return (el_prefetch){lines.addresses, rate, 0};
}

static inline __attribute__((always_inline)) void el_prefetch_tick(el_prefetch *prefetch) {
    prefetch->credit -= prefetch->rate;
    while (prefetch->credit < 0) {
        /* Into the second-level cache: the first holds the work in hand. */
        __builtin_prefetch((const void *)*prefetch->next++, 0, 2); // NOLINT(*-int-to-ptr)
        prefetch->credit += EL_PREFETCH_UNIT;
    }
}

#endif

/* Seeded pseudo-random numbers, by the SplitMix64 generator. Any state is a good seed. */
#ifndef EL_BASE_RANDOM_H
#define EL_BASE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} el_random;

static inline uint64_t el_random_bits(el_random *random) {
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* From 0 to below 1. */
static inline double el_random_unit(el_random *random) {
    return (double)(el_random_bits(random) >> 11) * 0x1p-53;
}

#endif

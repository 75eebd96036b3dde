/* Random numbers as hashes of a counter. */
#include "random.h"

#include <math.h>
#include <xxhash.h>

static uint64_t current_seed, draws;
static const uint8_t *script;
static size_t script_size;

void random_seed(uint64_t seed) {
    current_seed = seed;
    draws = 0;
}

void random_follow(const uint8_t *bytes, size_t size) {
    script = bytes;
    script_size = size;
}

uint64_t random_bits(void) {
    draws++;
    if (script_size == 0)
        return XXH64(&draws, sizeof draws, current_seed);
    script_size--;
    return XXH64(&draws, sizeof draws, *script++);
}

int random_between(int low, int high) {
    return low + (int)(random_bits() % (uint64_t)(high - low + 1));
}

int random_size(int low, int high) {
    return (int)fmin(high, fmax(low, exp(random_real(log(low), log(high + 1)))));
}

double random_real(double low, double high) {
    return low + (high - low) * (double)(random_bits() >> 11) * 0x1p-53;
}

bool random_chance(double probability) {
    return random_real(0, 1) < probability;
}

void random_shuffle(int *values, int count) {
    for (int i = count - 1; i > 0; i--) {
        int other = random_between(0, i), value = values[i];
        values[i] = values[other];
        values[other] = value;
    }
}

void random_permutation(int *values, int count) {
    for (int i = 0; i < count; i++)
        values[i] = i;
    random_shuffle(values, count);
}

/* The tests' one stream of random numbers. A seed fixes all that follows it, on any machine.
 * Not thread-safe. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(values) ((int)(sizeof(values) / sizeof *(values)))
#define RANDOM_ITEM(values) ((values)[random_between(0, COUNT_OF(values) - 1)])

void random_seed(uint64_t seed);
/* Until they run out, each draw depends on the next of these bytes alone, so that a fuzzer can
 * change one choice. */
void random_follow(const uint8_t *bytes, size_t size);
uint64_t random_bits(void);
/* Both ends are included. */
int random_between(int low, int high);
/* Likewise, but each doubling is as likely as the next. `low` is at least 1. */
int random_size(int low, int high);
double random_real(double low, double high);
bool random_chance(double probability);
void random_shuffle(int *values, int count);
/* Writes 0 to count - 1 in a random order. */
void random_permutation(int *values, int count);

#endif

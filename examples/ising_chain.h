/* The open Ising chain H = -sum Z Z - sum X at its critical field, which two examples solve. */
#ifndef EXAMPLES_ISING_CHAIN_H
#define EXAMPLES_ISING_CHAIN_H

#include "check.h"

#include <math.h>
#include <string.h>

enum {
    SITES = 20,
    SPIN = 2,
    CHANNELS = 3
};

static inline double *values_of(const einloom_tensor *tensor) {
    return einloom_tensor_data(tensor);
}

static inline einloom_tensor *filled(int rank, const int64_t *shape, double value) {
    einloom_tensor *tensor;
    check(einloom_full(NULL, EINLOOM_F64, rank, shape, value, 0, &tensor));
    return tensor;
}

/* One site of H as a matrix product operator: (left channel, right channel, out, in). Channel 0 is
 * before a term, 1 inside one and 2 after it. */
static inline einloom_tensor *operator_at(int site) {
    static const double bulk[CHANNELS][CHANNELS][SPIN][SPIN] = {
        {{{1, 0}, {0, 1}}, {{-1, 0}, {0, 1}}, {{0, -1}, {-1, 0}}},
        {[2] = {{1, 0}, {0, -1}}},
        {[2] = {{1, 0}, {0, 1}}}};
    const einloom_span all = {0, CHANNELS, 1}, first = {0, 1, 1}, last = {2, 1, 1},
                       spin = {0, SPIN, 1};
    einloom_tensor *whole = filled(4, (int64_t[]){CHANNELS, CHANNELS, SPIN, SPIN}, 0), *part;
    memcpy(values_of(whole), bulk, sizeof bulk);
    check(einloom_slice(
        whole,
        (einloom_span[]){site == 0 ? first : all, site == SITES - 1 ? last : all, spin, spin},
        &part));
    einloom_tensor_release(whole);
    return part;
}

/* Compares with the free-fermion solution, and gives the exit status. */
static inline int verdict(double energy, double tolerance) {
    double exact = 1 - 1 / sin(acos(-1) / (4 * SITES + 2)), error = (energy - exact) / -exact;
    printf("energy %.12f, exact %.12f, relative error %.1e\n", energy, exact, error);
    return error > -1e-12 && error < tolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif

/* Hashing without xxHash. Tapes and runtimes trust a hash alone, so each word goes through the
 * whole of SplitMix64's mixing. That is one to one: a change to a single word always shows, and
 * any other is missed about once in 2^64. */
#include "base/hash.h"

#include "base/random.h"

#include <string.h>

static uint64_t absorb(uint64_t state, uint64_t word) {
    return el_random_bits(&(el_random){state ^ word});
}

uint64_t el_hash(const void *bytes, size_t size, uint64_t seed) {
    const char *at = bytes;
    uint64_t state = absorb(absorb(0, seed), size), word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        state = absorb(state, word);
    }
    word = 0;
    memcpy(&word, at, size);
    return absorb(state, word);
}

/* Hashing by xxHash. */
#include "base/hash.h"

#include <xxhash.h>

uint64_t el_hash(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

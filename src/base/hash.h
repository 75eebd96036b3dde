/* xxHash, compiled in so that the library needn't link to it. */
#ifndef EL_BASE_HASH_H
#define EL_BASE_HASH_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#endif

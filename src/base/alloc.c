/* Checked allocation. Every request passes through el_alloc_aligned. */
#include "base/alloc.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

void *el_alloc_aligned(int64_t bytes, size_t alignment) {
    void *memory = NULL;
    if (bytes <= EL_MAX_BYTES && (uint64_t)bytes <= SIZE_MAX) {
        size_t size = bytes > 0 ? (size_t)bytes : 1;
        if (alignment <= alignof(max_align_t))
            memory = malloc(size);
        else if (posix_memalign(&memory, alignment, size) != 0)
            memory = NULL;
    }
    if (!memory)
        (void)EL_FAIL_MEMORY(bytes, "out of memory: can't allocate %" PRId64 " bytes", bytes);
    return memory;
}

void *el_alloc(int64_t count, size_t size) {
    int64_t bytes;
    if (!el_multiply_within(count, (int64_t)size, INT64_MAX, &bytes))
        bytes = INT64_MAX;
    return el_alloc_aligned(bytes, 1);
}

void *el_alloc_zeroed(int64_t count, size_t size) {
    void *memory = el_alloc(count, size);
    return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

void el_free(void *memory) {
    free(memory);
}

/* An arena's chunks on the heap. */
#include "base/arena.h"

#include "base/integers.h"

#include <string.h>

struct el_arena_chunk {
    el_arena_chunk *previous;
    max_align_t bytes[];
};

/* Small enough that a cached plan of one step wastes little. */
enum {
    LEAST_CHUNK_BYTES = 1024
};

bool el_arena_grow(el_arena *arena, int64_t count, size_t size) {
    int64_t bytes;
    if (!el_multiply_within(count, (int64_t)size, EL_MAX_BYTES, &bytes))
        bytes = EL_MAX_BYTES;
    bytes = el_max(bytes, el_max(LEAST_CHUNK_BYTES, arena->heap_bytes / 2));
    bytes = el_align(bytes, alignof(max_align_t));
    el_arena_chunk *chunk = el_alloc(bytes + (int64_t)sizeof *chunk, 1);
    if (!chunk)
        return false;
    chunk->previous = arena->chunks;
    *arena = (el_arena){(char *)chunk->bytes, bytes, chunk, arena->heap_bytes + bytes};
    return true;
}

void el_arena_free(el_arena *arena) {
    for (el_arena_chunk *chunk = arena->chunks, *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        el_free(chunk);
    }
}

void *el_arena_copy(el_arena *arena, const void *items, int64_t count, size_t size) {
    void *copy = el_arena_alloc(arena, count, size);
    if (copy && count > 0)
        memcpy(copy, items, (size_t)count * size);
    return copy;
}

/* Memory that is handed out piece by piece and freed all at once. An arena may start in a buffer on
 * the stack, so that small jobs never reach the heap. All zero is an empty arena. */
#ifndef EL_BASE_ARENA_H
#define EL_BASE_ARENA_H

#include "base/alloc.h"

#include <stdalign.h>

typedef struct el_arena_chunk el_arena_chunk;

typedef struct {
    char *next;
    int64_t left;
    el_arena_chunk *chunks;
    int64_t heap_bytes;
} el_arena;

/* `buffer` is aligned like max_align_t, and so is its size. */
static inline el_arena el_arena_in(void *buffer, size_t size) {
    return (el_arena){.next = buffer, .left = (int64_t)size};
}

bool el_arena_grow(el_arena *arena, int64_t count, size_t size);
void el_arena_free(el_arena *arena);

/* As el_alloc. */
static inline void *el_arena_alloc(el_arena *arena, int64_t count, size_t size) {
    int64_t bytes;
    if (!el_multiply_within(count, (int64_t)size, arena->left - 1, &bytes) &&
        !el_arena_grow(arena, count, size))
        return NULL;
    void *memory = arena->next;
    bytes = el_align(bytes, alignof(max_align_t));
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

/* A copy of `count` items, or NULL. */
void *el_arena_copy(el_arena *arena, const void *items, int64_t count, size_t size);

#endif

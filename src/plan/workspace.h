/* Assigns offsets in a workspace as a plan is built. The workspace is two stacks that grow towards
 * each other, and a product goes on the one that its inputs are not on. A tree that is run depth
 * first then frees only tops, so no gap ever opens and the peak is what is alive at once.
 *
 * Offsets are multiples of EL_WORKSPACE_ALIGNMENT. Those on the upper stack count back from the
 * end, and are negative until the size is known. All zero is an empty map. */
#ifndef EL_PLAN_WORKSPACE_H
#define EL_PLAN_WORKSPACE_H

#include "backend/backend.h"
#include "base/alloc.h"
#include "base/integers.h"

typedef enum {
    EL_LOWER,
    EL_UPPER
} el_side;

typedef struct {
    int64_t used[2];
    int64_t peak;
} el_workspace_map;

static inline int64_t el_workspace_used(const el_workspace_map *map) {
    return map->used[EL_LOWER] + map->used[EL_UPPER];
}

static inline int64_t el_workspace_push(el_workspace_map *map, el_side side, int64_t bytes) {
    int64_t before = map->used[side];
    map->used[side] += el_align(bytes, EL_WORKSPACE_ALIGNMENT);
    map->peak = el_max(map->peak, el_workspace_used(map));
    return side == EL_LOWER ? before : -map->used[side];
}

static inline void el_workspace_pop(el_workspace_map *map, el_side side, int64_t bytes) {
    map->used[side] -= el_align(bytes, EL_WORKSPACE_ALIGNMENT);
}

/* Space that is given back before anything else is taken. */
static inline int64_t el_workspace_borrow(el_workspace_map *map, int64_t bytes) {
    int64_t offset = el_workspace_push(map, EL_LOWER, bytes);
    el_workspace_pop(map, EL_LOWER, bytes);
    return offset;
}

#endif

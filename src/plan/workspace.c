/* Best-fit placement. Gaps never touch each other or the top. */
#include "plan/workspace.h"

#include "backend/backend.h"
#include "base/alloc.h"
#include "base/integers.h"

/* The smallest gap that fits, or -1. */
static int find_gap(const el_workspace_map *map, int64_t bytes) {
    int best = -1;
    for (int i = 0; i < map->gap_count; i++) {
        if (map->gaps[i].bytes >= bytes && (best < 0 || map->gaps[i].bytes < map->gaps[best].bytes))
            best = i;
    }
    return best;
}

static void remove_gap(el_workspace_map *map, int gap) {
    map->gaps[gap] = map->gaps[--map->gap_count];
}

int64_t el_workspace_borrow(el_workspace_map *map, int64_t bytes) {
    if (bytes == 0)
        return 0;
    int gap = find_gap(map, bytes);
    if (gap >= 0)
        return map->gaps[gap].offset;
    map->peak = el_max(map->peak, map->top + bytes);
    return map->top;
}

int64_t el_workspace_take(el_workspace_map *map, int64_t bytes) {
    bytes = el_align(bytes, EL_WORKSPACE_ALIGNMENT);
    int64_t offset = el_workspace_borrow(map, bytes);
    int gap = find_gap(map, bytes);
    if (gap < 0) {
        map->top += bytes;
    } else if (map->gaps[gap].bytes == bytes) {
        remove_gap(map, gap);
    } else {
        map->gaps[gap].offset += bytes;
        map->gaps[gap].bytes -= bytes;
    }
    return offset;
}

void el_workspace_give(el_workspace_map *map, int64_t offset, int64_t bytes) {
    bytes = el_align(bytes, EL_WORKSPACE_ALIGNMENT);
    for (int i = map->gap_count - 1; i >= 0; i--) {
        if (map->gaps[i].offset + map->gaps[i].bytes == offset ||
            offset + bytes == map->gaps[i].offset) {
            offset = el_min(offset, map->gaps[i].offset);
            bytes += map->gaps[i].bytes;
            remove_gap(map, i);
        }
    }
    if (offset + bytes == map->top) {
        map->top = offset;
        return;
    }
    if (map->gap_count == EL_MAX_GAPS)
        remove_gap(map, find_gap(map, 0));
    map->gaps[map->gap_count].offset = offset;
    map->gaps[map->gap_count++].bytes = bytes;
}

int64_t el_workspace_room(const el_workspace_map *map, int64_t limit) {
    int64_t room = el_max(0, limit - map->top);
    for (int i = 0; i < map->gap_count; i++)
        room = el_max(room, map->gaps[i].bytes);
    return room;
}

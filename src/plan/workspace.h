/* Assigns offsets in a workspace as a plan is built, reusing space whose tensor is dead. Offsets
 * are multiples of EL_WORKSPACE_ALIGNMENT. All zero is an empty map. */
#ifndef EL_PLAN_WORKSPACE_H
#define EL_PLAN_WORKSPACE_H

#include <stdint.h>

/* More gaps than this are forgotten, which keeps planning linear in the number of steps. */
enum {
    EL_MAX_GAPS = 64
};

typedef struct {
    int64_t top; /* nothing from here up is in use */
    int64_t peak;
    int gap_count;
    struct {
        int64_t offset, bytes;
    } gaps[EL_MAX_GAPS];
} el_workspace_map;

int64_t el_workspace_take(el_workspace_map *map, int64_t bytes);
void el_workspace_give(el_workspace_map *map, int64_t offset, int64_t bytes);

/* Space that is given back before anything else is taken. */
int64_t el_workspace_borrow(el_workspace_map *map, int64_t bytes);

/* The most that can be had without raising the peak above `limit`. */
int64_t el_workspace_room(const el_workspace_map *map, int64_t limit);

#endif

/* A priority queue of scored pairs of nodes, with a capacity that its user provides. */
#ifndef EL_PATH_HEAP_H
#define EL_PATH_HEAP_H

#include "path/path.h"

typedef struct el_heap_entry {
    double score;
    el_pair pair;
} el_heap_entry;

typedef struct el_heap {
    el_heap_entry *entries;
    int count;
} el_heap;

/* The lower score goes first, then the lower left node. */
static inline bool el_heap_precedes(el_heap_entry a, el_heap_entry b) {
    return a.score < b.score || (a.score == b.score && a.pair.left < b.pair.left);
}

static inline void el_heap_push(el_heap *heap, el_heap_entry entry) {
    int hole = heap->count++;
    for (; hole > 0 && el_heap_precedes(entry, heap->entries[(hole - 1) / 2]);
         hole = (hole - 1) / 2)
        heap->entries[hole] = heap->entries[(hole - 1) / 2];
    heap->entries[hole] = entry;
}

static inline el_heap_entry el_heap_pop(el_heap *heap) {
    el_heap_entry *entries = heap->entries;
    el_heap_entry first = entries[0], last = entries[--heap->count];
    int hole = 0;
    for (int child = 1; child < heap->count; hole = child, child = 2 * child + 1) {
        if (child + 1 < heap->count && el_heap_precedes(entries[child + 1], entries[child]))
            child++;
        if (!el_heap_precedes(entries[child], last))
            break;
        entries[hole] = entries[child];
    }
    entries[hole] = last;
    return first;
}

#endif

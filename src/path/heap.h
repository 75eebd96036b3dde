/* A priority queue of scored pairs of nodes, with a capacity that its user provides. */
#ifndef EL_PATH_HEAP_H
#define EL_PATH_HEAP_H

#include "base/integers.h"
#include "path/path.h"

/* A shallow heap misses the cache less often. */
#define EL_HEAP_ARITY 8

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
    while (hole > 0) {
        int parent = (hole - 1) / EL_HEAP_ARITY;
        if (!el_heap_precedes(entry, heap->entries[parent]))
            break;
        heap->entries[hole] = heap->entries[parent];
        hole = parent;
    }
    heap->entries[hole] = entry;
}

static inline el_heap_entry el_heap_pop(el_heap *heap) {
    el_heap_entry *entries = heap->entries;
    el_heap_entry first = entries[0], last = entries[--heap->count];
    int64_t hole = 0;
    for (int64_t child = 1; child < heap->count; child = EL_HEAP_ARITY * hole + 1) {
        int64_t best = child, end = el_min(child + EL_HEAP_ARITY, heap->count);
        while (++child < end)
            best = el_heap_precedes(entries[child], entries[best]) ? child : best;
        if (!el_heap_precedes(entries[best], last))
            break;
        entries[hole] = entries[best];
        hole = best;
    }
    entries[hole] = last;
    return first;
}

#endif

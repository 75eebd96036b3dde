/* The pool of idle blocks, oldest first. Blocks are freed outside the lock, since unmapping a large
 * one takes milliseconds. */
#include "base/pool.h"

#include "base/alloc.h"
#include "base/integers.h"
#include "base/locks.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Few enough to scan on every request. */
    CAPACITY = 64,
    HUGE_PAGE_BYTES = 2 << 20,
    /* Packed panels of this size fill much of L2, where scattered small pages would collide. */
    HUGE_WORKSPACE_BYTES = 192 << 10,
    DEFAULT_LIMIT = 512 << 20,
    LIMIT_UNSET = -1
};

static struct {
    el_block idle[CAPACITY];
    int count;
    int64_t bytes;
    int64_t limit;
} pool = {.limit = LIMIT_UNSET};

static int64_t current_limit(void) {
    if (pool.limit == LIMIT_UNSET) {
        int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
        pool.limit = memory > 0 ? el_min(DEFAULT_LIMIT, memory / 16) : DEFAULT_LIMIT;
    }
    return pool.limit;
}

static el_block remove_idle(int index) {
    el_block block = pool.idle[index];
    pool.count--;
    pool.bytes -= block.bytes;
    memmove(&pool.idle[index], &pool.idle[index + 1], (size_t)(pool.count - index) * sizeof block);
    return block;
}

/* Frees the oldest blocks until both bounds hold. The lock is held on entry and on return. */
static void shrink_to(int count, int64_t bytes) {
    while (pool.count > count || pool.bytes > bytes) {
        el_block block = remove_idle(0);
        el_unlock(EL_LOCK_POOL);
        el_free(block.data);
        el_lock(EL_LOCK_POOL);
    }
}

/* The smallest that fits, and of those the newest, which is the likeliest to be in cache. */
static bool reuse(int64_t least, int64_t most, el_block *block) {
    int best = -1;
    el_lock(EL_LOCK_POOL);
    for (int i = 0; i < pool.count; i++) {
        if (pool.idle[i].bytes >= least && pool.idle[i].bytes <= most) {
            best = i;
            most = pool.idle[i].bytes;
        }
    }
    if (best >= 0)
        *block = remove_idle(best);
    el_unlock(EL_LOCK_POOL);
    return best >= 0;
}

static void *allocate(int64_t bytes) {
    if (bytes < HUGE_PAGE_BYTES)
        return el_alloc_aligned(bytes, EL_BLOCK_ALIGNMENT);
    void *data = el_alloc_aligned(bytes, HUGE_PAGE_BYTES);
#ifdef MADV_HUGEPAGE
    if (data)
        madvise(data, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return data;
}

static einloom_status take(int64_t least, int64_t most, el_block *block) {
    if (reuse(least, most, block))
        return EINLOOM_OK;
    void *data = allocate(least);
    if (!data) {
        el_pool_empty();
        data = allocate(least);
    }
    *block = (el_block){data, least};
    return data ? EINLOOM_OK : EINLOOM_ERROR_OUT_OF_MEMORY;
}

einloom_status el_pool_take_workspace(int64_t bytes, el_block *block) {
    if (bytes >= HUGE_WORKSPACE_BYTES)
        bytes = el_align(bytes, HUGE_PAGE_BYTES);
    return take(bytes, INT64_MAX, block);
}

einloom_status el_pool_take_storage(int64_t bytes, el_block *block) {
    return take(bytes, bytes + bytes / 4, block);
}

void el_pool_give(el_block block) {
    if (!block.data)
        return;
    el_lock(EL_LOCK_POOL);
    if (block.bytes <= current_limit())
        shrink_to(CAPACITY - 1, pool.limit - block.bytes);
    /* The limit may have fallen while the lock was let go. */
    bool kept = pool.bytes + block.bytes <= pool.limit;
    if (kept) {
        pool.idle[pool.count++] = block;
        pool.bytes += block.bytes;
    }
    el_unlock(EL_LOCK_POOL);
    if (!kept)
        el_free(block.data);
}

void el_pool_info(int64_t *idle_bytes, int64_t *limit) {
    el_lock(EL_LOCK_POOL);
    *idle_bytes = pool.bytes;
    *limit = current_limit();
    el_unlock(EL_LOCK_POOL);
}

void el_pool_set_limit(int64_t bytes) {
    el_lock(EL_LOCK_POOL);
    pool.limit = bytes;
    shrink_to(CAPACITY, bytes);
    el_unlock(EL_LOCK_POOL);
}

void el_pool_empty(void) {
    el_lock(EL_LOCK_POOL);
    shrink_to(0, 0);
    el_unlock(EL_LOCK_POOL);
}

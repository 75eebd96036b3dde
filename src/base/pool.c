/* The pools of idle blocks. Blocks are freed outside their lock, since unmapping a large one takes
 * milliseconds. */
#include "base/pool.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/integers.h"
#include "base/locks.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    /* Packed panels of this size fill much of L2, where scattered small pages would collide. */
    HUGE_WORKSPACE_BYTES = 192 << 10,
    /* Lets small tensors of different sizes share blocks. */
    GRAIN_BYTES = 512,
    DEFAULT_LIMIT = 512 << 20,
    LIMIT_UNSET = -1
};

static einloom_status allocate_on_host(el_pool *pool, int64_t bytes, void **data) {
    (void)pool;
    bool is_huge = bytes >= HUGE_PAGE_BYTES;
    *data = el_alloc_aligned(bytes, is_huge ? HUGE_PAGE_BYTES : EL_BLOCK_ALIGNMENT);
#ifdef MADV_HUGEPAGE
    if (*data && is_huge)
        madvise(*data, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return *data ? EINLOOM_OK : EINLOOM_ERROR_OUT_OF_MEMORY;
}

static void free_on_host(el_pool *pool, void *data) {
    (void)pool;
    el_free(data);
}

/* Also the head of the list of all pools. */
static el_pool host = {allocate_on_host, free_on_host, .limit = LIMIT_UNSET};

/* Once set, it also caps each device's pool. */
static int64_t given_limit = INT64_MAX;

static int64_t current_limit(el_pool *pool) {
    if (pool->limit == LIMIT_UNSET) {
        int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
        pool->limit = memory > 0 ? el_min(DEFAULT_LIMIT, memory / 16) : DEFAULT_LIMIT;
    }
    return el_min(pool->limit, given_limit);
}

static el_block remove_idle(el_pool *pool, int index) {
    el_block block = pool->idle[index];
    pool->count--;
    pool->bytes -= block.bytes;
    memmove(&pool->idle[index], &pool->idle[index + 1],
            (size_t)(pool->count - index) * sizeof block);
    return block;
}

/* Frees the oldest blocks until both bounds hold. The lock is held on entry and on return. */
static void shrink_to(el_pool *pool, int count, int64_t bytes) {
    while (pool->count > count || pool->bytes > bytes) {
        el_block block = remove_idle(pool, 0);
        el_unlock(EL_LOCK_POOL);
        pool->free(pool, block.data);
        el_lock(EL_LOCK_POOL);
    }
}

static void empty(el_pool *pool) {
    el_lock(EL_LOCK_POOL);
    shrink_to(pool, 0, 0);
    el_unlock(EL_LOCK_POOL);
}

void el_pool_open(el_pool *pool) {
    el_lock(EL_LOCK_POOL_LIST);
    pool->next = host.next;
    host.next = pool;
    el_unlock(EL_LOCK_POOL_LIST);
}

void el_pool_close(el_pool *pool) {
    el_lock(EL_LOCK_POOL_LIST);
    el_pool *before = &host;
    while (before->next != pool)
        before = before->next;
    before->next = pool->next;
    el_unlock(EL_LOCK_POOL_LIST);
    empty(pool);
}

void el_pool_empty_all(void) {
    el_lock(EL_LOCK_POOL_LIST);
    for (el_pool *pool = &host; pool; pool = pool->next)
        empty(pool);
    el_unlock(EL_LOCK_POOL_LIST);
}

/* The smallest that fits, and of those the newest, which is the likeliest to be in cache. */
static bool reuse(el_pool *pool, int64_t least, int64_t most, el_block *block) {
    int best = -1;
    el_lock(EL_LOCK_POOL);
    for (int i = 0; i < pool->count; i++) {
        if (pool->idle[i].bytes >= least && pool->idle[i].bytes <= most) {
            best = i;
            most = pool->idle[i].bytes;
        }
    }
    if (best >= 0)
        *block = remove_idle(pool, best);
    el_unlock(EL_LOCK_POOL);
    return best >= 0;
}

static einloom_status take(el_pool *pool, int64_t least, int64_t most, el_block *block) {
    pool = pool ? pool : &host;
    if (reuse(pool, least, most, block))
        return EINLOOM_OK;
    void *data;
    einloom_status status = pool->allocate(pool, least, &data);
    if (status == EINLOOM_ERROR_OUT_OF_MEMORY) {
        el_pool_empty_all();
        status = pool->allocate(pool, least, &data);
    }
    *block = (el_block){status == EINLOOM_OK ? data : NULL, least, pool};
    return status;
}

int64_t el_pool_workspace_size(int64_t bytes) {
    return el_align(bytes, bytes >= HUGE_WORKSPACE_BYTES ? HUGE_PAGE_BYTES : GRAIN_BYTES);
}

einloom_status el_pool_take_workspace(el_pool *pool, int64_t bytes, el_block *block) {
    return take(pool, el_pool_workspace_size(bytes), INT64_MAX, block);
}

einloom_status el_pool_take_storage(el_pool *pool, int64_t bytes, el_block *block) {
    bytes = el_align(el_max(1, bytes), GRAIN_BYTES);
    return take(pool, bytes, bytes + bytes / 4, block);
}

void el_pool_give(el_block block) {
    if (!block.data)
        return;
    el_pool *pool = block.pool;
    el_lock(EL_LOCK_POOL);
    if (block.bytes <= current_limit(pool))
        shrink_to(pool, EL_POOL_BLOCKS - 1, current_limit(pool) - block.bytes);
    /* The limit may have fallen while the lock was let go. */
    bool kept = pool->bytes + block.bytes <= current_limit(pool);
    if (kept) {
        pool->idle[pool->count++] = block;
        pool->bytes += block.bytes;
    }
    el_unlock(EL_LOCK_POOL);
    if (!kept)
        pool->free(pool, block.data);
}

void el_pool_info(int64_t *idle_bytes, int64_t *limit) {
    el_lock(EL_LOCK_POOL);
    *idle_bytes = host.bytes;
    *limit = current_limit(&host);
    el_unlock(EL_LOCK_POOL);
}

void el_pool_set_limit(int64_t bytes) {
    el_lock(EL_LOCK_POOL_LIST);
    el_lock(EL_LOCK_POOL);
    host.limit = given_limit = bytes;
    for (el_pool *pool = &host; pool; pool = pool->next)
        shrink_to(pool, EL_POOL_BLOCKS, bytes);
    el_unlock(EL_LOCK_POOL);
    el_unlock(EL_LOCK_POOL_LIST);
}

/* Blocks of memory. Idle ones are kept, up to a cap in bytes, since touching a fresh page costs
 * more than most kernels spend on it, and freeing a GPU's memory makes the host wait. Blocks are
 * aligned to EL_BLOCK_ALIGNMENT. A NULL pool is the host's. */
#ifndef EL_BASE_POOL_H
#define EL_BASE_POOL_H

#include <einloom/status.h>

enum {
    EL_BLOCK_ALIGNMENT = 64,
    /* Enough for all intermediates of a network, and few enough to scan on every request. */
    EL_POOL_BLOCKS = 1024
};

typedef struct el_pool el_pool;

typedef struct {
    void *data;
    int64_t bytes;
    el_pool *pool;
} el_block;

struct el_pool {
    /* Set before el_pool_open. */
    einloom_status (*allocate)(el_pool *pool, int64_t bytes, void **data);
    void (*free)(el_pool *pool, void *data);
    int64_t limit;

    el_block idle[EL_POOL_BLOCKS]; /* the oldest first */
    int count;
    int64_t bytes;
    el_pool *next;
};

/* Closing frees the idle blocks. All others must have been given back. */
void el_pool_open(el_pool *pool);
void el_pool_close(el_pool *pool);

/* For the length of one call: any idle block that is large enough will do. */
einloom_status el_pool_take_workspace(el_pool *pool, int64_t bytes, el_block *block);

/* The size of a new block for that, which is rounded up to huge pages. */
int64_t el_pool_workspace_size(int64_t bytes);

/* For as long as the user likes: the block is at most a quarter larger than asked for. */
einloom_status el_pool_take_storage(el_pool *pool, int64_t bytes, el_block *block);

/* Accepts a block whose data is NULL. */
void el_pool_give(el_block block);

/* Of the host's pool. */
void el_pool_info(int64_t *idle_bytes, int64_t *limit);
void el_pool_set_limit(int64_t bytes);

void el_pool_empty_all(void);

#endif

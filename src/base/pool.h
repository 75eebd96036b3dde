/* Large blocks of memory. Idle ones are kept, up to a cap in bytes, since touching a fresh page
 * costs more than most kernels spend on it. Blocks are aligned to EL_BLOCK_ALIGNMENT. */
#ifndef EL_BASE_POOL_H
#define EL_BASE_POOL_H

#include <einloom/status.h>

enum {
    EL_BLOCK_ALIGNMENT = 64
};

typedef struct {
    void *data;
    int64_t bytes;
} el_block;

/* For the length of one call: any idle block that is large enough will do. */
einloom_status el_pool_take_workspace(int64_t bytes, el_block *block);

/* For as long as the user likes: the block is at most a quarter larger than asked for. */
einloom_status el_pool_take_storage(int64_t bytes, el_block *block);

/* Accepts a block whose data is NULL. */
void el_pool_give(el_block block);

void el_pool_info(int64_t *idle_bytes, int64_t *limit);
void el_pool_set_limit(int64_t bytes);
void el_pool_empty(void);

#endif

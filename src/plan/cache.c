/* The plan cache: a hash table whose least recently used entries go when it passes its cap in
 * bytes. Plans are built outside the lock. */
#include "plan/cache.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/locks.h"
#include "plan/tuning.h"

#include <einloom/cache.h>
#include <string.h>
#include <sys/queue.h>

enum {
    DEFAULT_LIMIT = 16 << 20,
    /* About as many as there are plans in a full cache of the default size. */
    BUCKETS = 8192
};

typedef struct entry {
    LIST_ENTRY(entry) in_bucket;
    TAILQ_ENTRY(entry) by_use;
    einloom_plan *plan;
    uint64_t hash;
    int64_t bytes;
    int64_t word_count;
    int64_t words[];
} entry;

static LIST_HEAD(, entry) buckets[BUCKETS];
static TAILQ_HEAD(, entry) oldest_first = TAILQ_HEAD_INITIALIZER(oldest_first);
static einloom_cache_stats totals = {.plan_limit = DEFAULT_LIMIT};

static entry *find(const el_plan_key *key, uint64_t hash) {
    entry *each;
    LIST_FOREACH(each, &buckets[hash % BUCKETS], in_bucket) {
        if (each->hash == hash && each->word_count == key->count &&
            memcmp(each->words, key->words, (size_t)key->count * sizeof *key->words) == 0)
            return each;
    }
    return NULL;
}

static void shrink_to(int64_t bytes) {
    for (entry *oldest = TAILQ_FIRST(&oldest_first), *next; totals.plan_bytes > bytes;
         oldest = next) {
        next = TAILQ_NEXT(oldest, by_use);
        TAILQ_REMOVE(&oldest_first, oldest, by_use);
        LIST_REMOVE(oldest, in_bucket);
        totals.plans--;
        totals.plan_bytes -= oldest->bytes;
        einloom_plan_release(oldest->plan);
        el_free(oldest);
    }
}

static einloom_plan *look_up(const el_plan_key *key, uint64_t hash) {
    el_lock(EL_LOCK_PLAN_CACHE);
    entry *found = find(key, hash);
    einloom_plan *plan = NULL;
    if (found) {
        totals.hits++;
        TAILQ_REMOVE(&oldest_first, found, by_use);
        TAILQ_INSERT_TAIL(&oldest_first, found, by_use);
        plan = einloom_plan_retain(found->plan);
    } else {
        totals.misses++;
    }
    el_unlock(EL_LOCK_PLAN_CACHE);
    return plan;
}

/* A plan that can't be kept is still good to use, so this can't fail. */
static void keep(const el_plan_key *key, uint64_t hash, einloom_plan *plan) {
    size_t key_bytes = (size_t)key->count * sizeof *key->words;
    entry *made = el_alloc(1, sizeof *made + key_bytes);
    if (!made)
        return;
    *made = (entry){.plan = plan, .hash = hash, .word_count = key->count};
    made->bytes = (int64_t)(sizeof *made + key_bytes + sizeof *plan) + plan->arena.heap_bytes +
                  plan->step_arena.heap_bytes;
    memcpy(made->words, key->words, key_bytes);
    el_lock(EL_LOCK_PLAN_CACHE);
    if (made->bytes <= totals.plan_limit && !find(key, hash)) {
        shrink_to(totals.plan_limit - made->bytes);
        einloom_plan_retain(plan);
        LIST_INSERT_HEAD(&buckets[hash % BUCKETS], made, in_bucket);
        TAILQ_INSERT_TAIL(&oldest_first, made, by_use);
        totals.plans++;
        totals.plan_bytes += made->bytes;
    } else {
        el_free(made);
    }
    el_unlock(EL_LOCK_PLAN_CACHE);
}

static einloom_status find_or_build(el_call *call, el_arena *arena, einloom_plan **plan) {
    const einloom_options *options = call->options;
    if (call->operand_count > 2 || options->constants.count > 0)
        EL_TRY(el_layout_rules_copy(options->layouts ? options->layouts : call->runtime->layouts,
                                    arena, &call->layouts));
    uint64_t fingerprint = el_runtime_fingerprint(call->runtime);
    el_plan_key key;
    EL_TRY(el_plan_key_make(call, arena, &key));
    uint64_t hash = el_hash(key.words, (size_t)key.count * sizeof *key.words, 0);
    einloom_plan *found = look_up(&key, hash);
    if (!found) {
        EL_TRY(el_plan_build(call, &found));
        /* A solver that joined meanwhile may be in the plan, and not in its key. */
        if (fingerprint == el_runtime_fingerprint(call->runtime))
            keep(&key, hash, found);
    }
    *plan = found;
    return EINLOOM_OK;
}

einloom_status el_cached_plan(el_call *call, einloom_plan **plan) {
    max_align_t buffer[128];
    el_arena arena = el_arena_in(buffer, sizeof buffer);
    einloom_status status = find_or_build(call, &arena, plan);
    el_arena_free(&arena);
    call->layouts = (el_layout_rules){0};
    return status;
}

void einloom_cache_info_sized(einloom_cache_stats *stats, size_t stats_size) {
    if (!stats)
        return;
    el_lock(EL_LOCK_PLAN_CACHE);
    einloom_cache_stats now = totals;
    el_unlock(EL_LOCK_PLAN_CACHE);
    el_pool_info(&now.pool_bytes, &now.pool_limit);
    now.tuned_choices = el_tuning_count();
    memset(stats, 0, stats_size);
    memcpy(stats, &now, stats_size < sizeof now ? stats_size : sizeof now);
}

void einloom_cache_set_limits(int64_t plan_bytes, int64_t pool_bytes) {
    if (plan_bytes >= 0) {
        el_lock(EL_LOCK_PLAN_CACHE);
        totals.plan_limit = plan_bytes;
        shrink_to(plan_bytes);
        el_unlock(EL_LOCK_PLAN_CACHE);
    }
    if (pool_bytes >= 0)
        el_pool_set_limit(pool_bytes);
}

void einloom_release_memory(void) {
    el_lock(EL_LOCK_PLAN_CACHE);
    shrink_to(0);
    el_unlock(EL_LOCK_PLAN_CACHE);
    el_pool_empty_all();
}

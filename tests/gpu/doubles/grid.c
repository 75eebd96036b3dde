/* A block's threads are fibers, each run as far as it can go. Every other block, and every other
 * launch, takes them in reverse, so that a missing barrier shows whichever way data flows. */
#include "grid.h"

#include "core.h"
#include "fiber.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    STACK_BYTES = 256 << 10,
    GUARD_BYTES = 64 << 10,
    STAGGER_BYTES = 320 /* between the tops of stacks, which would otherwise share cache sets */
};

typedef enum {
    AT_BARRIER,
    AT_MMA,
    FINISHED,
    DIVERGED
} stop;

typedef struct {
    fiber state;
    char *stack;
    stop stopped;
    const doubles_fragments *fragments;
} gpu_thread;

static gpu_thread threads[MAX_BLOCK_THREADS];
static fiber scheduler;
static const grid *running;
static doubles_position position;

static void stop_thread(stop reason) {
    gpu_thread *self = &threads[position.thread];
    self->stopped = reason;
    switch_fiber(&self->state, &scheduler);
}

static void barrier(void) {
    stop_thread(AT_BARRIER);
}

static void mma(const doubles_fragments *fragments) {
    threads[position.thread].fragments = fragments;
    stop_thread(AT_MMA);
}

static void thread_body(void) {
    running->kernel->run(&position, running->pointers, running->parameters);
    stop_thread(FINISHED);
}

static void prepare_thread(unsigned index) {
    gpu_thread *t = &threads[index];
    if (!t->stack) {
        char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapping == MAP_FAILED || mprotect(mapping, GUARD_BYTES, PROT_NONE) != 0)
            abort();
        t->stack = mapping + GUARD_BYTES;
    }
    prepare_fiber(&t->state, t->stack, STACK_BYTES - index % 128 * STAGGER_BYTES, thread_body);
}

static bool run_mma(const gpu_thread *warp) {
    const doubles_fragments *lanes[WARP_SIZE];
    for (int i = 0; i < WARP_SIZE; i++) {
        lanes[i] = warp[i].fragments;
        if (lanes[i]->kind != lanes[0]->kind)
            return false;
    }
    multiply_fragments(lanes);
    return true;
}

static stop run_warp(unsigned first, bool reversed) {
    unsigned count = running->threads - first < WARP_SIZE ? running->threads - first : WARP_SIZE;
    for (;;) {
        for (unsigned i = 0; i < count; i++) {
            position.thread = first + (reversed ? count - 1 - i : i);
            switch_fiber(&scheduler, &threads[position.thread].state);
        }
        stop reason = threads[first].stopped;
        for (unsigned i = 1; i < count; i++) {
            if (threads[first + i].stopped != reason)
                return DIVERGED;
        }
        if (reason != AT_MMA)
            return reason;
        if (count < WARP_SIZE || !run_mma(&threads[first]))
            return DIVERGED;
    }
}

static bool run_block(bool reversed) {
    const doubles_kernel *kernel = running->kernel;
    memset(kernel->shared_begin, 0xff, (size_t)(kernel->shared_end - kernel->shared_begin));
    for (unsigned i = 0; i < running->threads; i++)
        prepare_thread(i);
    unsigned warps = (running->threads + WARP_SIZE - 1) / WARP_SIZE, waiting;
    do {
        waiting = 0;
        for (unsigned i = 0; i < warps; i++) {
            stop reason = run_warp((reversed ? warps - 1 - i : i) * WARP_SIZE, reversed);
            if (reason == DIVERGED)
                return false;
            waiting += reason == AT_BARRIER;
        }
    } while (waiting == warps);
    return waiting == 0;
}

void run_grid(const grid *g) {
    static unsigned launches;
    launches++;
    running = g;
    position = (doubles_position){0, 0, g->threads, g->blocks, barrier, mma};
    for (; position.block < g->blocks; position.block++) {
        if (!run_block((position.block + launches) % 2)) {
            violation(BAD_VALUE,
                      "in block %u of %s, only some threads reach a barrier or an mma.sync",
                      position.block, g->kernel->name);
            return;
        }
    }
}

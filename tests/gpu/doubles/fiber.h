/* Switching between stacks. swapcontext makes a system call each time, so x86-64 has its own. */
#ifndef DOUBLES_FIBER_H
#define DOUBLES_FIBER_H

#include <stddef.h>

#ifdef __x86_64__
typedef struct {
    void **stack_pointer;
} fiber;
#else
#include <ucontext.h>
typedef ucontext_t fiber;
#endif

/* The stack's end is aligned to 16 bytes. `body` never returns. */
void prepare_fiber(fiber *f, char *stack, size_t size, void (*body)(void));
__attribute__((visibility("hidden"))) void switch_fiber(fiber *from, fiber *to);

#endif

/* The two ways of switching stacks. */
#include "fiber.h"

#ifdef __x86_64__

enum {
    SAVED_REGISTERS = 6
};

/* It jumps instead of returning, since the processor would predict the other stack's caller. */
__asm__(".pushsection .text\n"
        ".globl switch_fiber\n"
        ".hidden switch_fiber\n"
        ".type switch_fiber, @function\n"
        "switch_fiber:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    pop %rax; jmp *%rax\n"
        ".popsection\n");

void prepare_fiber(fiber *f, char *stack, size_t size, void (*body)(void)) {
    void **end = (void **)(stack + size);
    end[-1] = NULL; /* where a caller's address would be */
    end[-2] = (void *)body;
    f->stack_pointer = end - 2 - SAVED_REGISTERS;
}

#else

void prepare_fiber(fiber *f, char *stack, size_t size, void (*body)(void)) {
    getcontext(f);
    f->uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    f->uc_link = NULL;
    makecontext(f, body, 0);
}

void switch_fiber(fiber *from, fiber *to) {
    swapcontext(from, to);
}

#endif

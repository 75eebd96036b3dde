/* The canonical form of a Problem, and its sizes. */
#include "expr/problem.h"

#include "base/integers.h"

/* Ties fall to the later slots, so that the order doesn't depend on how labels were named. */
static bool precedes(const el_loop *a, const el_loop *b) {
    if ((a->stride[EL_OUT] == 0) != (b->stride[EL_OUT] == 0))
        return b->stride[EL_OUT] == 0;
    for (int slot = 0; slot < EL_SLOTS; slot++) {
        if (el_abs(a->stride[slot]) != el_abs(b->stride[slot]))
            return el_abs(a->stride[slot]) < el_abs(b->stride[slot]);
    }
    return a->extent < b->extent;
}

static bool continues(const el_loop *inner, const el_loop *outer) {
    for (int slot = 0; slot < EL_SLOTS; slot++) {
        if (outer->stride[slot] != inner->stride[slot] * inner->extent)
            return false;
    }
    return true;
}

void el_problem_canonicalize(el_problem *problem) {
    el_loop *loops = problem->loops;
    int sorted = 0;
    for (int i = 0; i < problem->loop_count; i++) {
        if (loops[i].extent == 1)
            continue;
        el_loop loop = loops[i];
        int at = sorted++;
        for (; at > 0 && precedes(&loop, &loops[at - 1]); at--)
            loops[at] = loops[at - 1];
        loops[at] = loop;
    }
    int count = sorted > 0;
    for (int i = 1; i < sorted; i++) {
        if (continues(&loops[count - 1], &loops[i]))
            loops[count - 1].extent *= loops[i].extent;
        else if (count++ != i)
            loops[count - 1] = loops[i];
    }
    problem->loop_count = count;
}

int64_t el_problem_iterations(const el_problem *problem) {
    int64_t iterations = 1;
    for (int i = 0; i < problem->loop_count; i++)
        iterations *= problem->loops[i].extent;
    return iterations;
}

int64_t el_problem_elements(const el_problem *problem, int slot) {
    int64_t elements = 1;
    for (int i = 0; i < problem->loop_count; i++) {
        if (problem->loops[i].stride[slot] != 0)
            elements *= problem->loops[i].extent;
    }
    return elements;
}

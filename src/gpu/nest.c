/* Sorting a Problem's loops into nests. */
#include "gpu/nest.h"

#include "base/integers.h"
#include "gpu/kernels/parameters.h"

#include <string.h>

el_loop el_nest_remove(el_nest *nest, int at) {
    el_loop loop = nest->loops[at];
    memmove(&nest->loops[at], &nest->loops[at + 1], (size_t)(--nest->count - at) * sizeof loop);
    return loop;
}

int64_t el_nest_size(const el_nest *nest) {
    int64_t size = 1;
    for (int i = 0; i < nest->count; i++)
        size *= nest->loops[i].extent;
    return size;
}

int el_nest_innermost(const el_nest *nest, int slot) {
    int best = -1;
    for (int i = 0; i < nest->count; i++) {
        int64_t step = el_abs(nest->loops[i].stride[slot]);
        if (step != 0 && (best < 0 || step < el_abs(nest->loops[best].stride[slot])))
            best = i;
    }
    return best;
}

/* Leaves the first `inner` indices in the loop, and gives the loop over such pieces. */
static el_loop cut(el_nest *nest, el_loop *loop, int64_t inner) {
    if (loop->extent % inner != 0) {
        nest->guard_limit = loop->extent;
        loop->stride[EL_GUARD] = 1;
    }
    el_loop outer = {.extent = el_ceil_div(loop->extent, inner)};
    for (int slot = 0; slot < EL_SLOTS; slot++)
        outer.stride[slot] = loop->stride[slot] * inner;
    loop->extent = inner;
    return outer;
}

void el_nest_interleave(el_nest *nest, int first, int second, int window, bool may_cut) {
    el_nest rest = *nest;
    int64_t covered[2] = {1, 1}, inner = window >= 64 ? 8 : 4;
    el_nest_clear(nest);
    while (rest.count > 0) {
        /* Each tensor in turn gets a few neighbours; past the window, the first has its way. */
        int turn = covered[0] >= inner && covered[1] < inner && covered[0] * covered[1] < window;
        int at = (int)el_max(0, el_nest_innermost(&rest, turn ? second : first));
        bool suits_both = at == el_nest_innermost(&rest, turn ? first : second);
        el_loop loop = el_nest_remove(&rest, at);
        /* The padding of the last piece must be a small share. */
        bool cuts_well = loop.extent % inner == 0 ? loop.extent > inner : loop.extent > 6 * inner;
        if (may_cut && nest->count == 0 && !suits_both && cuts_well &&
            el_nest_innermost(&rest, second) >= 0)
            el_nest_append(&rest, cut(nest, &loop, inner));
        el_nest_append(nest, loop);
        covered[turn] *= loop.extent;
        covered[!turn] *= suits_both ? el_min(loop.extent, inner) : 1;
        covered[0] = el_min(covered[0], window);
        covered[1] = el_min(covered[1], window);
    }
}

void el_nests_of_fold(const el_problem *problem, el_nest *outputs, el_nest *sums) {
    el_nest_clear(outputs);
    el_nest_clear(sums);
    for (int i = 0; i < problem->loop_count; i++)
        el_nest_append(problem->loops[i].stride[EL_OUT] ? outputs : sums, problem->loops[i]);
}

void el_nests_of_product(const el_problem *problem, el_nest *nests) {
    for (int group = 0; group < EL_GROUPS; group++)
        el_nest_clear(&nests[group]);
    for (int i = 0; i < problem->loop_count; i++) {
        const int64_t *stride = problem->loops[i].stride;
        int group = stride[EL_A] ? EL_ROWS : EL_COLUMNS;
        if (stride[EL_OUT] == 0)
            group = EL_SUMS;
        else if ((stride[EL_A] == 0) == (stride[EL_B] == 0))
            group = EL_BATCH;
        el_nest_append(&nests[group], problem->loops[i]);
    }
}

/* How much of the loop whose step is `run` elements the window covers; 1 if it has none. */
static int64_t coverage(el_window window, int slot, int64_t run) {
    for (int i = 0; window.size > 1 && i < window.nest->count; i++) {
        const el_loop *loop = &window.nest->loops[i];
        if (el_abs(loop->stride[slot]) == run)
            return el_min(loop->extent, window.size);
        window.size /= loop->extent;
    }
    return 1;
}

int64_t el_run_length(el_window first, el_window second, int slot) {
    for (int64_t run = 1;;) {
        int64_t more = el_max(coverage(first, slot, run), coverage(second, slot, run));
        if (more == 1)
            return run;
        run *= more;
    }
}

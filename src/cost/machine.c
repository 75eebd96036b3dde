/* A roofline with a term for short runs and one for imperfect overlap. */
#include "cost/machine.h"

#include <math.h>

static const double cycles_per_second = 2.5e9;
static const double shared_cache_cycles_per_line = 8;
static const double memory_cycles_per_line = 16;
static const double thread_start_cycles = 8000;

void el_work_add_traffic(el_work *work, const el_machine *machine, el_traffic traffic) {
    if (traffic.working_set <= 0.75 * (double)machine->caches.l2)
        return;
    /* Other cores compete for the shared cache, so only a part of it is counted on. */
    bool cached = traffic.working_set <= 0.25 * (double)machine->caches.l3;
    double cycles =
        traffic.lines * (cached ? shared_cache_cycles_per_line : memory_cycles_per_line);
    /* Each run opens a memory page, and the hardware's prefetcher takes a few lines to catch on. */
    if (traffic.prefetched)
        work->hidden_memory += cycles * (1 + 1 / traffic.lines_per_run);
    else
        work->exposed_memory += cycles * (1.2 + 3 / traffic.lines_per_run);
}

double el_work_cycles(el_work work) {
    return fmax(work.arithmetic, work.hidden_memory) +
           0.3 * fmin(work.arithmetic, work.hidden_memory) + work.exposed_memory;
}

int el_useful_threads(const el_machine *machine, double cycles) {
    /* A thread also has to fill its own cache, so the least useful work grows with that. */
    double least_cycles = (double)machine->caches.l2 / 24;
    return (int)fmax(1, fmin(machine->threads, cycles / least_cycles));
}

double el_seconds(double cycles, double share) {
    return (cycles * share + (share < 1 ? thread_start_cycles : 0)) / cycles_per_second;
}

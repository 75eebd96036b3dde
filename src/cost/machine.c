/* A roofline with a term for short runs and one for imperfect overlap. */
#include "cost/machine.h"

#include "base/integers.h"

static const double cycles_per_second = 3e9;
/* For one core, in long runs. */
static const double shared_cache_cycles_per_line = 4;
static const double memory_cycles_per_line = 11;
static const double streamed_cycles_per_line = 5, streamed_stall_cycles_per_line = 3;
static const double thread_start_cycles = 8000;

/* Other cores compete for the shared cache, so only a half of it is counted on. */
double el_share_from_memory(const el_machine *machine, double working_set) {
    return el_least(1, el_most(0, working_set / (double)machine->caches.l3 - 0.5) * 2);
}

void el_work_add_traffic(el_work *work, const el_machine *machine, el_traffic traffic) {
    if (traffic.lines == 0 || traffic.working_set <= 0.75 * (double)machine->caches.l2)
        return;
    if (traffic.fetch == EL_FETCH_NONE) {
        work->hidden_memory += traffic.lines * streamed_cycles_per_line;
        work->exposed_memory += traffic.lines * streamed_stall_cycles_per_line;
        return;
    }
    /* Each run opens a memory page, and the hardware's prefetcher takes some lines to catch on. */
    double run = traffic.lines_per_run, far = el_share_from_memory(machine, traffic.working_set);
    double from_memory = memory_cycles_per_line * (1 + 40 / (40 + run) + 0.5 / run);
    double from_cache = shared_cache_cycles_per_line * (1 + 1 / run);
    double cycles = traffic.lines * (far * from_memory + (1 - far) * from_cache);
    if (traffic.fetch == EL_FETCH_AHEAD)
        work->hidden_memory += cycles;
    else
        work->exposed_memory += cycles * (1 + 1 / run);
}

double el_work_cycles(el_work work) {
    return el_most(work.arithmetic, work.hidden_memory) +
           0.4 * el_least(work.arithmetic, work.hidden_memory) + work.exposed_memory;
}

/* Two multiply-adds issue per cycle. */
el_peak_rates el_core_rates(int vector_bytes) {
    double cycles_per_line = (shared_cache_cycles_per_line + memory_cycles_per_line) / 2;
    return (el_peak_rates){.multiply_adds =
                               2 * EL_SHARE_OF_PEAK * vector_bytes / 8 * cycles_per_second,
                           .bytes = EL_LINE_BYTES / cycles_per_line * cycles_per_second,
                           .steps = cycles_per_second / 300};
}

int el_useful_threads(const el_machine *machine, double cycles) {
    /* A thread also has to fill its own cache, so the least useful work grows with that. */
    double least_cycles = (double)machine->caches.l2 / 16;
    return (int)el_most(1, el_least(machine->threads, cycles / least_cycles));
}

double el_seconds(double cycles, double share) {
    return (cycles * share + (share < 1 ? thread_start_cycles : 0)) / cycles_per_second;
}

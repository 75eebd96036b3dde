/* The part of planning that is the same for every schedule. */
#include "cpu/bid.h"

#include "base/integers.h"
#include "cpu/blocking.h"
#include "cpu/box.h"
#include "cpu/footprint.h"

#include <math.h>

enum {
    /* More tasks than threads let a thread that is held up fall behind harmlessly. */
    TASKS_PER_THREAD = 4,
    /* A task starts with a box that nothing prefetched, so it should have many more. */
    BOXES_PER_TASK = 16,
    LEAST_BUDGET = 256
};

static const double setup_cycles = 1500, cycles_per_box = 300;

static int64_t block_count(const el_blocked_loop *loop) {
    return loop->block == loop->extent ? 1 : el_ceil_div(loop->extent, loop->block);
}

static el_level level_of(const el_blocked_loop *loop, const el_draft *draft) {
    if (el_loop_is_folded(loop))
        return EL_FOLDED;
    return draft->keep_a && !loop->stride[EL_A] ? EL_INNER : EL_OUTER;
}

/* Follows the largest tensor through memory. Loops that it lacks go first, so it is read once. */
static void order_boxes(el_schedule *schedule, const el_draft *draft) {
    int largest = el_schedule_largest(schedule, EL_OUT, schedule->operation.input_count), count = 0;
    const el_blocked_loop *loops = schedule->loops;
    uint8_t *order = schedule->traversal;
    for (el_level level = 0; level < EL_LEVELS; level++) {
        el_level_plan *plan = &schedule->levels[level];
        *plan = (el_level_plan){.boxes = 1, .parts = 1};
        for (int i = 0, first = count; i < schedule->loop_count; i++) {
            if (loops[i].block == loops[i].extent || level_of(&loops[i], draft) != level)
                continue;
            int at = count++;
            for (; at > first &&
                   el_abs(loops[order[at - 1]].stride[largest]) > el_abs(loops[i].stride[largest]);
                 at--)
                order[at] = order[at - 1];
            order[at] = (uint8_t)i;
            plan->loop_count++;
            plan->boxes *= block_count(&loops[i]);
        }
    }
}

static double busiest_share(int64_t boxes, int64_t parts) {
    return (double)el_ceil_div(boxes, parts) / (double)boxes;
}

/* Cuts the output finer until its boxes go evenly into the threads. Cutting a loop makes the
 * operand that lacks it be read once more, so the loops of the largest operand go first. */
static void cut_for_threads(el_schedule *schedule, const el_draft *draft) {
    int largest = el_schedule_largest(schedule, EL_OUT, schedule->operation.input_count);
    for (int round = 0; round < 2 * schedule->threads; round++) {
        int64_t boxes = 1;
        el_blocked_loop *best = NULL;
        double best_score = 0;
        for (int i = 0; i < schedule->loop_count; i++) {
            el_blocked_loop *loop = &schedule->loops[i];
            if (level_of(loop, draft) != EL_OUTER)
                continue;
            boxes *= block_count(loop);
            /* Only the slowest loop of a flat role may be cut short. */
            bool inside_flat = loop->role == EL_LANE && i + 1 < schedule->loop_count &&
                               loop[1].role == EL_LANE && loop[1].block > 1;
            double score = (1 + (double)el_abs(loop->stride[largest])) * loop->block *
                           (loop->block < 4 * loop->granule ? 1e-9 : 1) *
                           (loop->block < 16 && loop->block % 2 ? 1e-3 : 1);
            if (loop->block > 1 && !inside_flat && score > best_score) {
                best = loop;
                best_score = score;
            }
        }
        if (!best || busiest_share(boxes, schedule->threads) * schedule->threads < 1.07)
            return;
        int32_t block = best->block;
        el_split_loop(best, block_count(best) + 1);
        best->block = (int32_t)el_min(best->block, block - 1);
    }
}

/* Returns the busiest thread's share of the work. */
static double share_out(el_schedule *schedule, const el_draft *draft) {
    int threads = schedule->threads;
    el_level_plan *level = &schedule->levels[draft->split_folded ? EL_FOLDED : EL_OUTER];
    int64_t tasks_each = el_min(TASKS_PER_THREAD, level->boxes / threads / BOXES_PER_TASK);
    level->parts = el_min(level->boxes, threads * el_max(1, tasks_each));
    el_level_plan *inner = &schedule->levels[EL_INNER];
    inner->parts = el_min(inner->boxes, el_max(1, threads / level->parts));
    schedule->threads = (int)el_min(threads, level->parts * inner->parts);
    return busiest_share(level->boxes, el_min(threads, level->parts)) *
           busiest_share(inner->boxes, inner->parts);
}

/* How many times over the tensor is fetched: once for each block of the loops that it lacks, unless
 * those are all inside its own. */
static double passes_over(const el_schedule *schedule, int slot) {
    double passes = 1;
    bool moved = false;
    for (int level = 0, at = 0; level < EL_LEVELS; level++) {
        for (int i = 0; i < schedule->levels[level].loop_count; i++) {
            const el_blocked_loop *loop = &schedule->loops[schedule->traversal[at++]];
            moved |= loop->stride[slot] != 0;
            passes *= moved && !loop->stride[slot] ? (double)block_count(loop) : 1;
        }
    }
    return passes;
}

static double full_boxes_in(const el_schedule *schedule, int slot) {
    double boxes = 1;
    for (int i = 0; i < schedule->loop_count; i++) {
        const el_blocked_loop *loop = &schedule->loops[i];
        boxes *= slot == EL_SLOTS || loop->stride[slot] ? (double)loop->extent / loop->block : 1;
    }
    return boxes;
}

static double staging_cycles(const el_box *box, int slot) {
    if (!box->staged[slot])
        return 0;
    const el_schedule *schedule = box->schedule;
    el_move_box move;
    el_move_choice choice;
    el_box_staging(box, slot, slot != EL_OUT, &move);
    el_move_choose(&move, &choice);
    bool converts = schedule->operation.dtype[slot] != schedule->access[slot].dtype;
    double vectors = (double)box->buffer_elements[slot] / el_schedule_lanes(schedule);
    return 200 + choice.cycles + (converts ? 3 * vectors : 0);
}

/* Also decides whether the tensor is prefetched. */
static void add_tensor_work(el_schedule *schedule, const el_box *box, int slot, double total_bytes,
                            el_work *work) {
    const el_machine *machine = &schedule->cpu->machine;
    double l2 = (double)machine->caches.l2, bytes = el_schedule_bytes(schedule, slot);
    double boxes = full_boxes_in(schedule, slot), passes = passes_over(schedule, slot);
    work->arithmetic += passes * boxes * staging_cycles(box, slot);
    schedule->access[slot].lines = 0;
    if (total_bytes <= 0.75 * l2)
        return;
    el_footprint footprint;
    el_footprint_of(schedule, slot, &footprint);
    int64_t lines = el_footprint_lines(&footprint);
    /* The box in hand and the next must both stay in the cache, beside those of other tensors. */
    bool prefetched = boxes > 1 && bytes > l2 / 8 && (double)lines * EL_LINE_BYTES <= 0.4 * l2;
    if (prefetched)
        schedule->access[slot].lines = (int32_t)lines;
    double run = ceil((double)footprint.run_bytes / EL_LINE_BYTES) + (footprint.on_lines ? 0 : 0.5);
    el_traffic traffic = {boxes * (double)footprint.runs * run, run, total_bytes,
                          prefetched || (slot == EL_OUT && schedule->tile.prefetches_output)};
    el_work_add_traffic(work, machine, traffic);
    traffic.lines *= passes - 1;
    traffic.working_set = 2 * bytes;
    el_work_add_traffic(work, machine, traffic);
}

static double predict_cycles(el_schedule *schedule, const el_draft *draft, el_box *box) {
    order_boxes(schedule, draft);
    el_box_lay_out(box, schedule, 0,
                   schedule->access[EL_OUT].staged && !schedule->staged_only_to_scale);
    double boxes = full_boxes_in(schedule, EL_SLOTS), total_bytes = 0;
    el_work work = {.arithmetic =
                        setup_cycles + boxes * (cycles_per_box + schedule->body->cycles(box))};
    for (int slot = 0; slot <= schedule->operation.input_count; slot++)
        total_bytes += el_schedule_bytes(schedule, slot);
    for (int slot = 0; slot <= schedule->operation.input_count; slot++)
        add_tensor_work(schedule, box, slot, total_bytes, &work);
    return el_work_cycles(work);
}

static int64_t reserve(int64_t *used, int64_t bytes) {
    int64_t at = *used;
    *used += el_round_up(bytes, EL_LINE_BYTES);
    return at;
}

/* Returns the size of the output's buffer. */
static int64_t lay_out_scratch(el_schedule *schedule, el_box *box) {
    if (schedule->staged_only_to_scale)
        el_box_lay_out(box, schedule, 0, true);
    int64_t used = 0, unconverted = 0, lines = 0, output_bytes = 0;
    for (int slot = 0; slot <= schedule->operation.input_count; slot++) {
        el_access *access = &schedule->access[slot];
        int64_t elements = box->buffer_elements[slot];
        einloom_dtype stored = schedule->operation.dtype[slot];
        access->buffer_at = reserve(&used, elements * el_dtype_size(access->dtype));
        if (stored != access->dtype)
            unconverted = el_max(unconverted, elements * el_dtype_size(stored));
        output_bytes = slot == EL_OUT ? used : output_bytes;
        lines += access->lines;
    }
    el_scratch_plan *scratch = &schedule->scratch;
    scratch->unconverted = reserve(&used, unconverted);
    scratch->old_output = reserve(&used, output_bytes);
    scratch->line_tables = reserve(&used, lines * (int64_t)sizeof(int64_t));
    scratch->line_list = reserve(&used, lines * (int64_t)sizeof(uintptr_t));
    scratch->body_tables = reserve(&used, schedule->body->table_bytes(box));
    scratch->bytes = used;
    return output_bytes;
}

bool el_streaming_pays(const el_schedule *schedule) {
    const el_machine *machine = &schedule->cpu->machine;
    return machine->streaming_pays &&
           2 * el_schedule_bytes(schedule, EL_OUT) > (double)machine->caches.l3;
}

/* Whether each line of an aligned output is written just once, by one store or a row of them. */
static bool writes_whole_lines(const el_schedule *schedule) {
    if (schedule->access[EL_OUT].staged)
        return true;
    int size = el_dtype_size(schedule->operation.compute), width = EL_LINE_BYTES / size;
    const el_blocked_loop *lane = schedule->loops;
    bool whole = schedule->tile.rows && schedule->tile.vectors * el_schedule_lanes(schedule) % width == 0 && schedule->loop_count &&
                 lane->role == EL_LANE && lane->stride[EL_OUT] == 1 && lane->extent % width == 0 &&
                 lane->block % width == 0 && schedule->levels[EL_FOLDED].boxes == 1 &&
                 !schedule->tile.prefetches_output;
    for (int i = 1; i < schedule->loop_count; i++)
        whole = whole && schedule->loops[i].stride[EL_OUT] % width == 0;
    return whole;
}

static bool complete(el_schedule *schedule, const el_draft *draft, el_candidate *candidate) {
    const el_machine *machine = &schedule->cpu->machine;
    el_box box;
    double cycles = predict_cycles(schedule, draft, &box), share = 1;
    schedule->threads = el_useful_threads(machine, cycles);
    if (schedule->threads > 1) {
        if (!draft->split_folded) {
            cut_for_threads(schedule, draft);
            cycles = predict_cycles(schedule, draft, &box);
        }
        share = share_out(schedule, draft);
    }
    schedule->stream = el_streaming_pays(schedule) && writes_whole_lines(schedule);
    int64_t partial_sums = schedule->levels[EL_FOLDED].parts;
    if (draft->split_folded && partial_sums == 1)
        return false;
    int64_t output_bytes = lay_out_scratch(schedule, &box), scratch = schedule->scratch.bytes;
    candidate->workspace_bytes =
        (scratch > EL_STACK_SCRATCH_BYTES ? schedule->threads * scratch : 0) +
        (draft->split_folded ? partial_sums * output_bytes : 0);
    candidate->seconds = el_seconds(cycles, share);
    candidate->state_bytes =
        offsetof(el_schedule, loops) + (size_t)schedule->loop_count * sizeof *schedule->loops;
    return true;
}

bool el_bid_schedule(const el_request *request, el_arrange_function *arrange,
                     el_candidate *candidate) {
    el_schedule *schedule = (el_schedule *)candidate->state;
    const el_cpu_backend *cpu = (const el_cpu_backend *)request->backend;
    for (int64_t budget = cpu->machine.caches.l2; budget >= LEAST_BUDGET; budget /= 4) {
        el_draft draft = {.budget = budget};
        el_schedule_begin(schedule, request);
        if (!arrange(schedule, request->variant, &draft) || !complete(schedule, &draft, candidate))
            return false;
        if (candidate->workspace_bytes <= request->workspace_limit)
            return true;
    }
    return false;
}

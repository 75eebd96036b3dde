/* Covers a box of a matrix product with register tiles. The lanes are cut into panels of a few
 * vectors and the rows into strips, both as evenly as they go, so that no tile is nearly empty. */
#include "base/integers.h"
#include "cpu/bodies/bodies.h"

#include <math.h>

typedef struct {
    int32_t start, lanes, vectors;
    int32_t run, within_run; /* where it starts among the output's contiguous runs */
} panel;

typedef struct {
    int64_t run_length;
    int64_t row_count, strip_count, panel_count, column_count, term_count, batch_count;
    int64_t *a_rows, *out_rows, *out_runs;
    el_offsets *columns, *terms, *batches;
    panel *panels;
} tables;

/* How many of the lane loops are contiguous in the output. */
static int contiguous_loops(const el_box *box) {
    if (box->staged[EL_OUT])
        return box->first[EL_LANE + 1];
    return el_schedule_even_loops(box->schedule, EL_OUT, 0, box->first[EL_LANE + 1], true);
}

static int first_tabulated_batch(const el_box *box) {
    return box->first[EL_BATCH] + box->schedule->tile.repeats_batch;
}

static int64_t panels_in(const el_schedule *schedule, int64_t lanes) {
    return el_ceil_div(lanes, (int64_t)el_schedule_lanes(schedule) * schedule->tile.vectors);
}

static int64_t table_bytes(const el_box *box) {
    int64_t runs = el_box_span(box, contiguous_loops(box), box->first[EL_LANE + 1]);
    int64_t offsets = el_box_size(box, EL_N) + el_box_size(box, EL_K) +
                      el_box_span(box, first_tabulated_batch(box), box->first[EL_ROLES]);
    return (int64_t)(sizeof(tables) + (2 * el_box_size(box, EL_M) + runs) * sizeof(int64_t) +
                     offsets * sizeof(el_offsets) +
                     panels_in(box->schedule, el_box_size(box, EL_LANE)) * sizeof(panel));
}

static void cut_panels(const el_box *box, tables *t) {
    int32_t lanes = (int32_t)el_box_size(box, EL_LANE), width = el_schedule_lanes(box->schedule);
    int32_t count = (int32_t)panels_in(box->schedule, lanes), vectors = (lanes + width - 1) / width;
    int32_t each = vectors / count, longer = vectors % count, run = (int32_t)t->run_length;
    for (int32_t i = 0, start = 0; i < count; i++) {
        int32_t own = each + (i < longer);
        t->panels[i] = (panel){start, (int32_t)el_min((int64_t)own * width, lanes - start), own,
                               start / run, start % run};
        start += own * width;
    }
    t->panel_count = count;
}

static void prepare(const el_box *box, void *memory) {
    tables *t = memory;
    const int *first = box->first;
    t->a_rows = (int64_t *)(t + 1);
    t->row_count = el_box_slot_offsets(box, first[EL_M], first[EL_M + 1], EL_A, t->a_rows);
    t->out_rows = t->a_rows + t->row_count;
    el_box_slot_offsets(box, first[EL_M], first[EL_M + 1], EL_OUT, t->out_rows);
    t->strip_count = el_ceil_div(t->row_count, box->schedule->tile.rows);
    t->out_runs = t->out_rows + t->row_count;
    int contiguous = contiguous_loops(box);
    t->run_length = el_box_span(box, 0, contiguous);
    int64_t runs = el_box_slot_offsets(box, contiguous, first[EL_LANE + 1], EL_OUT, t->out_runs);
    t->columns = (el_offsets *)(t->out_runs + runs);
    t->column_count = el_box_offsets(box, first[EL_N], first[EL_N + 1], t->columns);
    t->terms = t->columns + t->column_count;
    t->term_count = el_box_offsets(box, first[EL_K], first[EL_K + 1], t->terms);
    t->batches = t->terms + t->term_count;
    t->batch_count = el_box_offsets(box, first_tabulated_batch(box), first[EL_ROLES], t->batches);
    t->panels = (panel *)(t->batches + t->batch_count);
    cut_panels(box, t);
}

/* What stays the same through one visit, and the tile in hand. */
typedef struct {
    const tables *t;
    const el_visit *visit;
    const el_tile_kernels *kernels;
    const el_row_kernels *row_kernels;
    el_update update; /* for tiles that go through a buffer */
    bool kernel_updates;
    bool prefetches_output;
    int size, width;
    int lane_factor; /* the kernel's lanes per element */
    el_tile tile;
} product;

typedef struct {
    int64_t first;
    int rows;
} strip;

static void multiply_terms(product *p, el_tile_kernel *kernel, const char *a, const char *b) {
    const tables *t = p->t;
    for (int64_t i = 0; i < t->term_count; i++) {
        p->tile.data[EL_A] = (char *)a + t->terms[i].slot[EL_A];
        p->tile.data[EL_B] = (char *)b + t->terms[i].slot[EL_B];
        kernel(&p->tile);
        p->tile.beta = EL_ONE;
    }
}

enum {
    BUFFER_PITCH = EL_MAX_TILE_VECTORS * EL_MAX_VECTOR_BYTES
};

static void scatter(const product *p, const char *buffer, char *out, strip rows,
                    const panel *part) {
    const tables *t = p->t;
    el_strip piece = {
        .to_rows = t->out_rows + rows.first, .from_pitch = BUFFER_PITCH, .rows = rows.rows};
    int64_t within = part->within_run;
    for (int64_t done = 0, run = part->run; done < part->lanes; done += piece.length, run++) {
        piece.to = out + (t->out_runs[run] + within * p->size);
        piece.from = buffer + done * p->size;
        piece.length = el_min(part->lanes - done, t->run_length - within);
        p->row_kernels->update_strip(&piece, &p->update);
        within = 0;
    }
}

/* For a panel that isn't contiguous in the output, or an update that the kernel can't do. */
static void multiply_through_buffer(product *p, el_tile_kernel *kernel, char *const *at, strip rows,
                                    const panel *part) {
    static const int64_t buffer_rows[EL_MAX_TILE_ROWS] = {0,
                                                          BUFFER_PITCH,
                                                          2L * BUFFER_PITCH,
                                                          3L * BUFFER_PITCH,
                                                          4L * BUFFER_PITCH,
                                                          5L * BUFFER_PITCH,
                                                          6L * BUFFER_PITCH,
                                                          7L * BUFFER_PITCH};
    alignas(EL_LINE_BYTES) char buffer[EL_MAX_TILE_ROWS * BUFFER_PITCH];
    el_tile *tile = &p->tile;
    int64_t repeats = tile->repeats;
    const int64_t *step = tile->repeat_step.slot;
    tile->repeats = 1;
    tile->data[EL_OUT] = buffer;
    tile->out_rows = buffer_rows;
    tile->alpha = EL_ONE;
    tile->stream = false;
    for (int64_t i = 0; i < repeats; i++) {
        tile->beta = EL_ZERO;
        multiply_terms(p, kernel, at[EL_A] + i * step[EL_A], at[EL_B] + i * step[EL_B]);
        scatter(p, buffer, at[EL_OUT] + i * step[EL_OUT], rows, part);
    }
    tile->repeats = repeats;
}

enum {
    MAX_TILE_LINES = EL_MAX_TILE_ROWS * (EL_MAX_TILE_VECTORS + 1)
};

static el_lines tile_lines(const product *p, const char *out, strip rows, const panel *part,
                           uintptr_t *lines) {
    int64_t count = 0, bytes = (int64_t)part->lanes * p->size;
    for (int i = 0; i < rows.rows; i++) {
        uintptr_t start = (uintptr_t)out + (uintptr_t)p->t->out_rows[rows.first + i];
        for (uintptr_t line = start & -(uintptr_t)EL_LINE_BYTES; line < start + (uintptr_t)bytes;
             line += EL_LINE_BYTES)
            lines[count++] = line;
    }
    return (el_lines){lines, count};
}

static inline void multiply_tile(product *p, char *const *column, strip rows, const panel *part) {
    const tables *t = p->t;
    el_tile *tile = &p->tile;
    el_tile_kernel *kernel = p->kernels->multiply[part->vectors - 1][rows.rows - 1];
    char *at[] = {column[EL_OUT], column[EL_A], column[EL_B] + (int64_t)part->start * p->size};
    char *out = at[EL_OUT] + (t->out_runs[part->run] + (int64_t)part->within_run * p->size);
    uintptr_t lines[MAX_TILE_LINES];
    if (p->prefetches_output)
        tile->prefetch = el_prefetch_over(tile_lines(p, out, rows, part, lines),
                                          tile->depth * t->term_count * tile->repeats);
    tile->a_rows = t->a_rows + rows.first;
    tile->last_lanes = (part->lanes - (part->vectors - 1) * p->width) * p->lane_factor;
    if (!p->kernel_updates || part->within_run + part->lanes > t->run_length) {
        multiply_through_buffer(p, kernel, at, rows, part);
        return;
    }
    tile->data[EL_OUT] = out;
    tile->out_rows = t->out_rows + rows.first;
    tile->alpha = p->update.alpha;
    tile->beta = p->update.beta;
    tile->stream = p->visit->stream;
    multiply_terms(p, kernel, at[EL_A], at[EL_B]);
}

static void multiply_matrix(product *p, const el_offsets *batch, bool panel_stays) {
    const tables *t = p->t;
    int each = (int)(t->row_count / t->strip_count);
    int64_t longer = t->row_count % t->strip_count;
    /* Whichever of a strip and a panel stays is reused from the first-level cache. */
    int64_t together = panel_stays ? t->strip_count : 1;
    for (int64_t group = 0; group < t->strip_count; group += together) {
        for (int64_t c = 0; c < t->column_count; c++) {
            char *column[EL_B + 1];
            for (int slot = 0; slot <= EL_B; slot++)
                column[slot] =
                    p->visit->data[slot] + (batch->slot[slot] + t->columns[c].slot[slot]);
            for (const panel *part = t->panels; part < t->panels + t->panel_count; part++)
                for (int64_t s = group; s < group + together; s++)
                    multiply_tile(p, column,
                                  (strip){s * each + el_min(s, longer), each + (s < longer)}, part);
        }
    }
}

static void run(const el_box *box, void *memory, const el_visit *visit) {
    const el_schedule *schedule = box->schedule;
    const el_operation *operation = &schedule->operation;
    const tables *t = memory;
    bool mixed = schedule->access[EL_A].dtype != operation->compute;
    bool conjugate_b = operation->function[EL_B] == EINLOOM_OP_CONJUGATE;
    product p = {.t = t,
                 .visit = visit,
                 .kernels = el_product_kernels(schedule),
                 .row_kernels = el_schedule_kernels(schedule, operation->compute)->row,
                 .update = {visit->update.alpha, visit->update.beta, mixed && conjugate_b},
                 .prefetches_output = schedule->tile.prefetches_output,
                 .size = el_dtype_size(operation->compute),
                 .width = el_schedule_lanes(schedule),
                 .lane_factor = mixed ? 2 : 1,
                 .tile = {.a_step = el_box_step(box, EL_DEPTH, EL_A),
                          .b_step = el_box_step(box, EL_DEPTH, EL_B),
                          .depth = el_box_size(box, EL_DEPTH),
                          .repeats = 1,
                          .conjugate_a = operation->function[EL_A] == EINLOOM_OP_CONJUGATE,
                          .conjugate_b = conjugate_b}};
    p.kernel_updates = p.update.alpha.imag == 0 && p.update.beta.imag == 0 && !p.update.conjugate;
    if (schedule->tile.repeats_batch) {
        p.tile.repeats = box->loops[box->first[EL_BATCH]].extent;
        for (int slot = 0; slot <= EL_B; slot++)
            p.tile.repeat_step.slot[slot] = el_box_step(box, EL_BATCH, slot);
    }
    int64_t depth = p.tile.depth * t->term_count;
    p.tile.prefetch =
        el_prefetch_over(visit->prefetch, t->batch_count * p.tile.repeats * t->column_count *
                                              t->panel_count * t->strip_count * depth);
    int64_t panel_bytes = depth * schedule->tile.vectors * p.width * p.size;
    bool panel_stays = 2 * panel_bytes <= schedule->cpu->machine.caches.l1 &&
                       t->row_count < t->column_count * el_box_size(box, EL_LANE);
    for (int64_t i = 0; i < t->batch_count; i++)
        multiply_matrix(&p, &t->batches[i], panel_stays);
}

double el_product_cycles(const el_schedule *schedule, el_product_shape shape) {
    double parts = el_dtype_is_complex(schedule->access[EL_A].dtype) ? 2 : 1;
    double width = el_schedule_lanes(schedule), all_vectors = ceil((double)shape.lanes / width);
    double strips = ceil((double)shape.rows / schedule->tile.rows);
    double panels = ceil(all_vectors / schedule->tile.vectors);
    double rows = (double)shape.rows / strips, vectors = all_vectors / panels;
    /* A step is bound by two multiply-adds a cycle, four instructions a cycle, or their latency. */
    double products = rows * vectors * parts, others = rows * parts + 2 * vectors + 5;
    double step = fmax(4, fmax(products / 2, (products + others) / 3.5));
    double call = (schedule->tile.repeats_batch ? 8 : 40) + 1.5 * products + 2 * rows;
    double tile = (double)shape.terms * (call + (double)shape.depth * step);
    double run = (double)shape.output_run, panel_lanes = (double)shape.lanes / panels;
    if (shape.output_run < shape.lanes && fmod(run, panel_lanes) != 0) {
        double crossing = fmin(1, panel_lanes / run), pieces = 1 + fmax(1, panel_lanes / run);
        tile += crossing * (pieces * (25 + 6 * rows) + 2 * rows * vectors);
    }
    return strips * panels * tile;
}

static double cycles(const el_box *box) {
    el_product_shape shape = {el_box_size(box, EL_M), el_box_size(box, EL_LANE),
                              el_box_size(box, EL_DEPTH), el_box_size(box, EL_K),
                              el_box_span(box, 0, contiguous_loops(box))};
    /* With neither its rows nor its depth close together, each broadcast of A is another line. */
    bool scattered = el_abs(el_box_step(box, EL_M, EL_A)) >= EL_LINE_BYTES &&
                     el_abs(el_box_step(box, EL_DEPTH, EL_A)) >= EL_LINE_BYTES;
    return el_product_cycles(box->schedule, shape) * (scattered ? 1.5 : 1) *
           (double)(el_box_size(box, EL_N) * el_box_size(box, EL_BATCH));
}

const el_body el_product_body = {"tiles", table_bytes, cycles, prepare, run};

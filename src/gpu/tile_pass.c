/* Jobs of the tiled contraction kernels. Threads store along the columns, so the inputs trade
 * places if the output's innermost loop is one of A's. */
#include "base/integers.h"
#include "gpu/passes.h"

#include <math.h>

el_tile el_tile_shape(int variant, einloom_dtype compute) {
    static const el_tile shapes[EL_TILES] = {{128, 128}, {64, 64}, {32, 32}, {128, 16},
                                             {16, 128},  {256, 4}, {4, 256}};
    el_tile tile = shapes[variant];
    /* A thread's sums take 64 registers at most. */
    if (variant == 0 && el_dtype_size(compute) > 4)
        tile.columns = el_dtype_size(compute) > 8 ? 32 : 64;
    return tile;
}

/* Both tiles together stay within the 32 KiB that OpenCL promises. */
static int depth_of(el_kernel_family family, el_tile tile, einloom_dtype compute) {
    if (family == EL_KERNEL_MMA)
        return compute == EINLOOM_F64 ? 16 : 32;
    if (tile.rows == 4 || tile.columns == 4)
        return 4;
    return el_dtype_size(compute) > 8 ? 8 : 16;
}

static void swap_inputs(el_problem *problem) {
    el_operation before = problem->operation;
    for (int slot = EL_A; slot <= EL_B; slot++) {
        problem->operation.dtype[slot] = before.dtype[EL_A + EL_B - slot];
        problem->operation.function[slot] = before.function[EL_A + EL_B - slot];
    }
    for (int i = 0; i < problem->loop_count; i++) {
        int64_t *stride = problem->loops[i].stride, of_a = stride[EL_A];
        stride[EL_A] = stride[EL_B];
        stride[EL_B] = of_a;
    }
}

static int64_t least_step(const el_nest *nest, int slot) {
    int at = el_nest_innermost(nest, slot);
    return at < 0 ? INT64_MAX : el_abs(nest->loops[at].stride[slot]);
}

typedef struct {
    el_problem problem;
    el_kernel_family family;
    el_tile tile;
    el_nest nests[EL_GROUPS];
    bool along_sums[EL_SLOTS];
    bool swaps_inputs;
} tiling;

static void arrange(tiling *self) {
    el_nest *nests = self->nests;
    el_nests_of_product(&self->problem, nests);
    self->swaps_inputs =
        least_step(&nests[EL_ROWS], EL_OUT) < least_step(&nests[EL_COLUMNS], EL_OUT);
    if (self->swaps_inputs) {
        swap_inputs(&self->problem);
        el_nests_of_product(&self->problem, nests);
    }
    bool a_along = least_step(&nests[EL_SUMS], EL_A) < least_step(&nests[EL_ROWS], EL_A);
    bool b_along = least_step(&nests[EL_SUMS], EL_B) < least_step(&nests[EL_COLUMNS], EL_B);
    self->along_sums[EL_A] = a_along;
    self->along_sums[EL_B] = b_along;
    int rows_for = a_along ? EL_OUT : EL_A, sums_for = b_along && !a_along ? EL_B : EL_A;
    el_nest_interleave(&nests[EL_ROWS], rows_for, rows_for, self->tile.rows, false);
    el_nest_interleave(&nests[EL_COLUMNS], EL_OUT, b_along ? EL_OUT : EL_B, self->tile.columns,
                       self->tile.columns >= 16);
    el_nest_interleave(&nests[EL_SUMS], sums_for, b_along ? EL_B : EL_A, self->tile.depth,
                       self->tile.depth >= 8);
}

static double count_blocks(const tiling *self) {
    return (double)(el_ceil_div(el_nest_size(&self->nests[EL_ROWS]), self->tile.rows) *
                    el_ceil_div(el_nest_size(&self->nests[EL_COLUMNS]), self->tile.columns) *
                    el_nest_size(&self->nests[EL_BATCH]));
}

/* How many times the tensor cores outrun plain multiply-adds, once fed. */
static double speed_up(const tiling *self) {
    if (self->family != EL_KERNEL_MMA)
        return 1;
    return self->problem.operation.compute == EINLOOM_F64 ? 2 : 8;
}

static el_gpu_work count_work(const el_draft *draft, const tiling *self, int64_t parts) {
    const el_operation *operation = &self->problem.operation;
    const el_nest *nests = self->nests;
    el_tile tile = self->tile;
    el_window rows = {&nests[EL_ROWS], tile.rows}, columns = {&nests[EL_COLUMNS], tile.columns};
    el_window sums = {&nests[EL_SUMS], tile.depth};
    int64_t runs[] = {el_run_length(rows, columns, EL_OUT), el_run_length(rows, sums, EL_A),
                      el_run_length(columns, sums, EL_B)};
    double steps = (double)el_ceil_div(el_ceil_div(el_nest_size(sums.nest), parts), tile.depth);
    double area = tile.rows * tile.columns, words = el_dtype_size(operation->compute) / 4.0;
    /* The threads lie 16 by 16, and each reads its rows and its columns from shared memory. */
    double arithmetic = area * el_gpu_slots(draft->device, operation->compute);
    double sharing = 16 * words * (tile.rows + 4 * tile.columns);
    double loading =
        tile.rows * (16 + 32 / (double)runs[EL_A]) + tile.columns * (16 + 32 / (double)runs[EL_B]);
    double step = tile.depth * (el_most(arithmetic, sharing) / speed_up(self) + loading) + 4096;
    el_gpu_work work = {.blocks = count_blocks(self) * (double)parts,
                        .slots = steps * step + 16 * area +
                                 256 * 8 * (nests[EL_ROWS].count + nests[EL_COLUMNS].count + 12),
                        .waits = steps + 2,
                        .blocks_a_unit = area * words >= 8192 ? 2 : 4};
    for (int slot = EL_OUT; slot <= EL_B; slot++) {
        double elements = (double)el_problem_elements(&self->problem, slot);
        work.bytes += el_gpu_traffic(slot == EL_OUT ? elements * (double)parts : elements,
                                     operation->dtype[slot], runs[slot]);
    }
    return work;
}

bool el_propose_tiles(const el_request *request, el_candidate *candidate, el_kernel_family family,
                      el_tile tile, bool splits) {
    el_draft draft = el_draft_begin(request, candidate);
    tiling self;
    self.problem = *request->problem;
    self.family = family;
    self.tile = tile;
    self.tile.depth = depth_of(family, tile, self.problem.operation.compute);
    arrange(&self);
    int64_t parts = 1;
    if (splits) {
        parts = el_split_sums(&draft, count_blocks(&self), 8L * self.tile.depth, &self.problem);
        if (parts == 0)
            return false;
        arrange(&self);
    }
    const el_nest *nests = self.nests;
    el_pass_request wanted = {family,
                              self.tile,
                              &self.problem.operation,
                              {&nests[0], &nests[1], &nests[2], &nests[3]},
                              parts,
                              count_work(&draft, &self, parts)};
    el_pass *pass = el_draft_add(&draft, &wanted);
    if (!pass)
        return false;
    draft.job->swaps_inputs = self.swaps_inputs;
    pass->shape.along_sums[EL_A] = self.along_sums[EL_A];
    pass->shape.along_sums[EL_B] = self.along_sums[EL_B];
    return !splits || el_add_joining(&draft, parts);
}

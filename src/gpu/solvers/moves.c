/* The solvers that fold nothing: copying, transposing, scaling and elementwise operations. */
#include "base/integers.h"
#include "gpu/solvers/solvers.h"

enum {
    THREADS = 256,
    /* Four loads in flight for each thread. */
    COPIED_A_BLOCK = 4 * THREADS
};

static double count_bytes(const el_problem *problem, el_window first, el_window second) {
    double bytes = 0;
    for (int slot = 0; slot <= problem->operation.input_count; slot++)
        bytes += el_gpu_traffic((double)el_problem_elements(problem, slot),
                                problem->operation.dtype[slot], el_run_length(first, second, slot));
    return bytes;
}

static bool propose_flat(const el_request *request, el_candidate *candidate) {
    const el_problem *problem = request->problem;
    bool copies = problem->operation.kind != EL_PROBLEM_ELEMENTWISE;
    int size = copies ? COPIED_A_BLOCK : THREADS;
    el_draft draft = el_draft_begin(request, candidate);
    el_nest nest, none;
    el_nests_of_fold(problem, &nest, &none);
    el_nest_interleave(&nest, EL_OUT, EL_A, size, false);
    el_window block = {&nest, size}, warp = {&nest, 32}, nothing = {&none, 1};
    double scattering = 64 / (double)el_run_length(warp, nothing, EL_A);
    el_pass_request pass = {copies ? EL_KERNEL_COPY : EL_KERNEL_ELEMENTWISE,
                            {.rows = size},
                            &problem->operation,
                            .nests = {[EL_ROWS] = &nest},
                            .work = {(double)el_ceil_div(el_nest_size(&nest), size),
                                     size * (20 + 8 * nest.count + scattering), 2,
                                     count_bytes(problem, block, nothing), 8}};
    return el_draft_add(&draft, &pass);
}

/* Each side in turn takes its tensor's next loop, until it is long enough that the part of a tile
 * left over at its end hardly counts. */
static void share_out(el_nest *loops, el_nest *rows, el_nest *columns, int side) {
    while (loops->count > 0) {
        int64_t row_count = el_nest_size(rows), column_count = el_nest_size(columns);
        bool for_rows = row_count < column_count;
        if (el_min(row_count, column_count) >= side &&
            (row_count % side == 0 || column_count % side == 0))
            for_rows = row_count % side != 0;
        int at = (int)el_max(0, el_nest_innermost(loops, for_rows ? EL_A : EL_OUT));
        el_nest_append(for_rows ? rows : columns, el_nest_remove(loops, at));
    }
}

static bool propose_transpose(const el_request *request, el_candidate *candidate) {
    const el_problem *problem = request->problem;
    if (problem->loop_count < 2)
        return false;
    int side = el_dtype_size(problem->operation.compute) == 4 ? 64 : 32;
    el_draft draft = el_draft_begin(request, candidate);
    el_nest columns, rows, loops;
    el_nests_of_fold(problem, &loops, &rows);
    el_nest_clear(&columns);
    share_out(&loops, &rows, &columns, side);
    el_window down = {&rows, side}, across = {&columns, side}, nothing = {&rows, 1};
    double scattering = 64 / (double)el_run_length(down, nothing, EL_A) +
                        64 / (double)el_run_length(across, nothing, EL_OUT);
    el_pass_request pass = {EL_KERNEL_TRANSPOSE,
                            {.rows = side},
                            &problem->operation,
                            .nests = {[EL_ROWS] = &rows, [EL_COLUMNS] = &columns},
                            .work = {(double)(el_ceil_div(el_nest_size(&rows), side) *
                                              el_ceil_div(el_nest_size(&columns), side)),
                                     side * side * (40 + scattering), 3,
                                     count_bytes(problem, down, across), 6}};
    return el_draft_add(&draft, &pass);
}

const el_solver el_gpu_copy_solver = {"copy", EL_PROBLEM_PERMUTE, 1, propose_flat,
                                      EL_JOB_FUNCTIONS};
const el_solver el_gpu_transpose_solver = {"transpose", EL_PROBLEM_PERMUTE, 1, propose_transpose,
                                           EL_JOB_FUNCTIONS};
const el_solver el_gpu_scale_solver = {"scale", EL_PROBLEM_SCALE, 1, propose_flat,
                                       EL_JOB_FUNCTIONS};
const el_solver el_gpu_elementwise_solver = {"elementwise", EL_PROBLEM_ELEMENTWISE, 1, propose_flat,
                                             EL_JOB_FUNCTIONS};

/* TTGT's matrix product: the vendor's BLAS where it takes the types and strides, and else our own
 * kernels. The job always has those too, for data that the vendor's alignment rules refuse. */
#include "backend/bid.h"
#include "base/error.h"
#include "base/integers.h"
#include "gpu/solvers/solvers.h"

#include <math.h>
#include <string.h>

/* Loops beyond the one batch that the BLAS takes cost a call for each index. */
static const int64_t MOST_CALLS = 64;

/* Removes the loop that one of the two tensors steps through by 1, else the longest. */
static el_loop take_side(el_nest *nest, int input) {
    int best = -1;
    double best_score = 0;
    for (int i = 0; i < nest->count; i++) {
        const el_loop *loop = &nest->loops[i];
        double score = (double)loop->extent +
                       0x1p62 * ((loop->stride[EL_OUT] == 1) + (loop->stride[input] == 1));
        best = score > best_score ? i : best;
        best_score = el_most(score, best_score);
    }
    return best < 0 ? (el_loop){.extent = 1} : el_nest_remove(nest, best);
}

/* The matrix whose stored columns run along `inner`. */
static bool is_column_major(const el_loop *inner, const el_loop *outer, int slot, int *leading) {
    int64_t step = outer->extent == 1 ? inner->extent : outer->stride[slot];
    *leading = (int)el_min(step, INT32_MAX);
    return (inner->extent == 1 || inner->stride[slot] == 1) && step >= inner->extent &&
           step <= INT32_MAX;
}

static bool describe_input(const el_operation *operation, int slot, const el_loop *rows,
                           const el_loop *columns, el_matrix *matrix) {
    bool conjugates = operation->function[slot] == EINLOOM_OP_CONJUGATE;
    matrix->transposition = EL_AS_IT_IS;
    if (!conjugates && is_column_major(rows, columns, slot, &matrix->leading))
        return true;
    matrix->transposition = conjugates ? EL_ADJOINT : EL_TRANSPOSED;
    return is_column_major(columns, rows, slot, &matrix->leading);
}

static bool takes_types(const el_gpu *gpu, const el_operation *operation) {
    einloom_dtype input = operation->dtype[EL_A], output = operation->dtype[EL_OUT];
    /* cuBLAS has bf16 only from the generation that brought these tensor cores. */
    if (!gpu->blas || (input == EINLOOM_BF16 && gpu->device->kind == EINLOOM_RUNTIME_CUDA &&
                       !gpu->device->properties.has_tensor_cores))
        return false;
    return input == operation->dtype[EL_B] && !el_dtype_is_integer(input) &&
           operation->compute == el_dtype_compute(input) &&
           (output == input || output == operation->compute);
}

/* Takes the longest loop that goes forwards in every tensor. */
static el_loop take_batch(el_nest *nest) {
    int best = -1;
    for (int i = 0; i < nest->count; i++) {
        const el_loop *loop = &nest->loops[i];
        if (loop->stride[EL_OUT] > 0 && loop->stride[EL_A] >= 0 && loop->stride[EL_B] >= 0 &&
            loop->extent <= INT32_MAX && (best < 0 || loop->extent > nest->loops[best].extent))
            best = i;
    }
    return best < 0 ? (el_loop){.extent = 1} : el_nest_remove(nest, best);
}

static bool describe_product(const el_problem *problem, el_vendor_call *vendor, el_nest *calls) {
    const el_operation *operation = &problem->operation;
    el_nest nests[EL_GROUPS];
    el_nests_of_product(problem, nests);
    if (nests[EL_SUMS].count > 1)
        return false;
    el_loop sides[] = {take_side(&nests[EL_ROWS], EL_A), take_side(&nests[EL_COLUMNS], EL_B)};
    el_loop k = take_side(&nests[EL_SUMS], EL_A);
    *calls = nests[EL_BATCH];
    for (int side = EL_ROWS; side <= EL_COLUMNS; side++) {
        for (int i = 0; i < nests[side].count; i++)
            el_nest_append(calls, nests[side].loops[i]);
    }
    el_loop batch = take_batch(calls);
    el_gemm *gemm = &vendor->gemm;
    vendor->swaps_inputs = !is_column_major(&sides[0], &sides[1], EL_OUT, &gemm->c.leading);
    const el_loop *m = &sides[vendor->swaps_inputs], *n = &sides[!vendor->swaps_inputs];
    int left = vendor->swaps_inputs ? EL_B : EL_A, right = EL_A + EL_B - left;
    if (el_max(k.extent, el_max(m->extent, n->extent)) > INT32_MAX)
        return false;
    *gemm =
        (el_gemm){operation->dtype[EL_A],
                  operation->dtype[EL_OUT],
                  operation->allows_tf32 && el_dtype_real(operation->dtype[EL_A]) == EINLOOM_F32,
                  (int)m->extent,
                  (int)n->extent,
                  (int)k.extent,
                  (int)batch.extent,
                  {.batch_stride = batch.stride[left]},
                  {.batch_stride = batch.stride[right]},
                  {.batch_stride = batch.stride[EL_OUT]}};
    return el_nest_size(calls) <= MOST_CALLS && is_column_major(m, n, EL_OUT, &gemm->c.leading) &&
           describe_input(operation, left, m, &k, &gemm->a) &&
           describe_input(operation, right, &k, n, &gemm->b);
}

/* Vendors' kernels come near the peak, with tiles of 32 or more and split-K of their own. */
static double vendor_seconds(const el_draft *draft, const el_problem *problem,
                             const el_vendor_call *vendor) {
    const el_gemm *gemm = &vendor->gemm;
    double slots = el_gpu_slots(draft->device, problem->operation.compute), speed_up = 1;
    if (el_dtype_is_half(gemm->input_type) || gemm->allows_tf32)
        speed_up = gemm->allows_tf32 ? 4 : 8;
    else if (el_dtype_real(gemm->input_type) == EINLOOM_F64 &&
             draft->device->singles_per_double < 4)
        speed_up = 1.8;
    double padded = (double)el_round_up(gemm->m, 32) * (double)el_round_up(gemm->n, 32) *
                    (double)el_round_up(gemm->k, 16) * gemm->batch_count;
    double calls = (double)vendor->calls.size, bytes = 0, blocks = ceil(padded / (64 * 64 * 256));
    for (int slot = EL_OUT; slot <= EL_B; slot++)
        bytes += (double)el_problem_elements(problem, slot) *
                 el_dtype_size(problem->operation.dtype[slot]);
    el_gpu_work work = {blocks, padded / blocks * slots / speed_up, 4, 1.2 * bytes / calls, 4};
    return calls * el_gpu_seconds(draft->device, work);
}

static bool propose_own(const el_request *request, el_candidate *candidate) {
    const el_solver *own[] = {&el_gpu_batched_solver, &el_gpu_dot_solver, &el_gpu_tiled_solver,
                              &el_gpu_thin_solver, &el_gpu_split_k_solver};
    candidate->seconds = INFINITY;
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
        el_bid bid;
        if (el_bid_lowest(own[i], request, &bid) && bid.candidate.seconds < candidate->seconds)
            memcpy(candidate, &bid.candidate,
                   offsetof(el_candidate, state) + bid.candidate.state_bytes);
    }
    return candidate->seconds < INFINITY;
}

static bool propose(const el_request *request, el_candidate *candidate) {
    el_vendor_call vendor;
    el_nest calls;
    el_request reserve = *request;
    reserve.workspace_limit = 0;
    if (el_is_tropical(request->problem->operation.semiring) ||
        !takes_types(el_gpu_of_backend(request->backend), &request->problem->operation) ||
        !describe_product(request->problem, &vendor, &calls))
        return propose_own(request, candidate);
    el_draft draft = {request, &el_gpu_of_backend(request->backend)->device->properties, candidate,
                      (el_job *)candidate->state};
    if (!propose_own(&reserve, candidate) || !el_draft_add_group(&draft, &calls, &vendor.calls))
        return propose_own(request, candidate);
    draft.job->vendor = vendor;
    draft.job->has_vendor_call = true;
    candidate->seconds = vendor_seconds(&draft, request->problem, &vendor);
    return true;
}

typedef union {
    float singles[2];
    double doubles[2];
} host_scalar;

/* NULL if the BLAS can't be given this factor. */
static const void *pass_scalar(const el_run *run, el_scalar value, const void *on_device,
                               einloom_dtype dtype, host_scalar *storage) {
    const el_gpu_constants *constants = el_gpu_of_queue(run->queue)->constants;
    bool is_single = el_dtype_real(dtype) == EINLOOM_F32;
    if (on_device)
        return run->on_device.dtype == dtype && (uintptr_t)on_device % el_dtype_size(dtype) == 0
                   ? on_device
                   : NULL;
    if (run->queue->scalars_on_device) {
        const void *one = is_single ? (const void *)constants->single_one : constants->double_one;
        return el_scalar_is(value, 0) ? constants->zero : el_scalar_is(value, 1) ? one : NULL;
    }
    if (is_single)
        *storage = (host_scalar){.singles = {(float)value.real, (float)value.imag}};
    else
        *storage = (host_scalar){.doubles = {value.real, value.imag}};
    return storage;
}

static einloom_status run_product(const void *state, const el_run *run) {
    const el_job *job = state;
    if (!job->has_vendor_call)
        return el_job_run(state, run);
    const el_vendor_call *vendor = &job->vendor;
    einloom_dtype compute = el_dtype_compute(vendor->gemm.input_type);
    int64_t sizes[] = {el_dtype_size(vendor->gemm.output_type),
                       el_dtype_size(vendor->gemm.input_type),
                       el_dtype_size(vendor->gemm.input_type)};
    alignas(16) host_scalar alpha, beta;
    el_gemm_data data = {.alpha =
                             pass_scalar(run, run->alpha, run->on_device.alpha, compute, &alpha),
                         .beta = pass_scalar(run, run->beta, run->on_device.beta, compute, &beta)};
    /* With an alpha of 0 a BLAS would read nothing, and so hide a NaN. */
    bool is_accepted =
        data.alpha && data.beta && !run->on_device.weight && !el_scalar_is(run->alpha, 0);
    for (int slot = EL_OUT; slot <= EL_B; slot++)
        is_accepted &= (uintptr_t)run->data[slot] % (uintptr_t)sizes[slot] == 0;
    if (!is_accepted)
        return el_job_run(state, run);
    EL_TRY(el_gpu_device_check(job->device));
    for (int64_t call = 0; call < vendor->calls.size; call++) {
        char *at[] = {run->data[EL_OUT], run->data[EL_A], run->data[EL_B]};
        const el_kernel_loop *loop = &job->loops[vendor->calls.first];
        for (int64_t rest = call; rest > 0; rest /= loop++->extent) {
            for (int slot = EL_OUT; slot <= EL_B; slot++)
                at[slot] += rest % loop->extent * loop->stride[slot] * sizes[slot];
        }
        data.a = at[vendor->swaps_inputs ? EL_B : EL_A];
        data.b = at[vendor->swaps_inputs ? EL_A : EL_B];
        data.c = at[EL_OUT];
        EL_TRY(el_blas_gemm(el_gpu_of_queue(run->queue)->blas, run->queue->stream, &vendor->gemm,
                            &data));
    }
    return EINLOOM_OK;
}

/* The reserve is seldom needed, and is compiled only then. */
static einloom_status prepare(void *state) {
    return ((const el_job *)state)->has_vendor_call ? EINLOOM_OK : el_job_prepare(state);
}

const el_solver el_gpu_gemm_solver = {
    "gemm",      EL_PROBLEM_CONTRACT,
    1,           propose,
    run_product, el_job_describe,
    prepare,     .barred_algos = EL_ALGO_BIT(EINLOOM_ALGO_GETT) | EL_ALGO_BIT(EINLOOM_ALGO_TGETT)};

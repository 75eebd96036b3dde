/* Running a job's launches, and describing them. */
#include "gpu/job.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* HIP counts a grid's threads in 32 bits. */
static const int64_t MOST_BLOCKS = 1 << 23;

_Static_assert(sizeof(el_parameters) + EL_KERNEL_POINTERS * sizeof(void *) <= 4096,
               "CUDA and HIP take 4 KiB of arguments");

einloom_status el_job_prepare(void *state) {
    el_job *job = state;
    for (int i = 0; i < job->pass_count; i++)
        EL_TRY(el_kernel_get(job->device, &job->passes[i].key, &job->passes[i].kernel));
    return EINLOOM_OK;
}

static el_kernel_scalar to_kernel_scalar(el_scalar scalar) {
    return (el_kernel_scalar){scalar.real, scalar.imag, scalar.integer};
}

static einloom_status run_pass(const el_job *job, const el_pass *pass, const el_run *run) {
    el_parameters parameters = {.shape = pass->shape,
                                .alpha = to_kernel_scalar(run->alpha),
                                .beta = to_kernel_scalar(run->beta),
                                .scalar_type = (int)run->on_device.dtype};
    bool has_scales = run->scale && pass->key.family == EL_KERNEL_ELEMENTWISE;
    for (int slot = EL_A; has_scales && slot <= pass->shape.input_count; slot++)
        parameters.scale[slot] = to_kernel_scalar(run->scale[slot]);
    memcpy(parameters.loops, job->loops, (size_t)job->loop_count * sizeof *job->loops);
    el_launch launch = {.kernel = pass->kernel,
                        .threads = (unsigned)el_kernel_threads(pass->key.family),
                        .pointers = {run->data[EL_OUT], run->data[EL_A], run->data[EL_B],
                                     run->data[EL_C], (void *)run->on_device.alpha,
                                     (void *)run->on_device.beta, (void *)run->on_device.weight},
                        .parameters = &parameters,
                        .parameter_bytes = sizeof parameters};
    if (!launch.kernel)
        EL_TRY(el_kernel_get(job->device, &pass->key, &launch.kernel));
    int64_t most = el_gpu_of_queue(run->queue)->habit == EL_GPU_ALWAYS_WIDE
                       ? el_ceil_div(pass->blocks, 3)
                       : MOST_BLOCKS;
    for (; parameters.first_block < pass->blocks; parameters.first_block += most) {
        launch.blocks = (unsigned)el_min(most, pass->blocks - parameters.first_block);
        EL_TRY(job->device->driver->launch(job->device->context, run->queue->stream, &launch));
    }
    return EINLOOM_OK;
}

einloom_status el_job_run(const void *state, const el_run *run) {
    const el_job *job = state;
    EL_TRY(el_gpu_device_check(job->device));
    el_run first = *run, second = *run;
    if (job->pass_count == 2) {
        first = (el_run){{run->workspace}, EL_ONE, .queue = run->queue};
        second.data[EL_A] = run->workspace;
    }
    first.data[EL_A] = run->data[job->swaps_inputs ? EL_B : EL_A];
    first.data[EL_B] = run->data[job->swaps_inputs ? EL_A : EL_B];
    EL_TRY(run_pass(job, &job->passes[0], &first));
    return job->pass_count == 2 ? run_pass(job, &job->passes[1], &second) : EINLOOM_OK;
}

static void describe_pass(el_text *text, const el_pass *pass) {
    const el_kernel_key *key = &pass->key;
    el_text_add(text, "%s %s", key->is_specialized ? "specialised" : "generic",
                el_kernel_name(key->family));
    if (key->tile.depth > 0)
        el_text_add(text, " %dx%dx%d", key->tile.rows, key->tile.columns, key->tile.depth);
    if (key->family == EL_KERNEL_FOLD)
        el_text_add(text, ", %d lanes", pass->shape.lanes);
    el_text_add(text, ", %" PRId64 " blocks%s", pass->blocks, key->is_wide ? ", 64-bit" : "");
}

void el_job_describe(const void *state, char *buffer, size_t capacity) {
    const el_job *job = state;
    el_text text = {buffer, (int64_t)capacity, 0};
    if (job->has_vendor_call) {
        const el_gemm *gemm = &job->vendor.gemm;
        el_text_add(&text, "%s %dx%dx%d%s, %" PRId64 " x %d products",
                    job->device->kind == EINLOOM_RUNTIME_CUDA ? "cuBLAS" : "rocBLAS", gemm->m,
                    gemm->n, gemm->k, gemm->allows_tf32 ? " in TF32" : "", job->vendor.calls.size,
                    gemm->batch_count);
        return;
    }
    for (int i = 0; i < job->pass_count; i++) {
        el_text_add(&text, "%s", i > 0 ? "; then " : "");
        describe_pass(&text, &job->passes[i]);
    }
}

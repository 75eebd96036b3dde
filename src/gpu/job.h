/* A job is the state of every GPU solver: one launch, or a second that adds up the first one's
 * parts. It refers to the device but to no stream, so runtimes on one device share plans. */
#ifndef EL_GPU_JOB_H
#define EL_GPU_JOB_H

#include "gpu/blas.h"
#include "gpu/gpu.h"
#include "gpu/kernel_cache.h"
#include "gpu/kernels/parameters.h"
#include "gpu/model.h"
#include "gpu/nest.h"

typedef struct {
    el_kernel_key key;
    void *kernel; /* NULL until the job is prepared */
    int64_t blocks;
    el_kernel_shape shape;
} el_pass;

/* A product that the vendor's BLAS does instead, once for each index of `calls`. */
typedef struct {
    el_gemm gemm;
    bool swaps_inputs;
    el_group calls;
} el_vendor_call;

typedef struct {
    const el_gpu_device *device;
    int pass_count, loop_count;
    bool swaps_inputs; /* the first pass takes B for A, and A for B */
    bool has_vendor_call;
    el_pass passes[2];
    el_vendor_call vendor;
    el_kernel_loop loops[EL_KERNEL_LOOPS];
} el_job;

/* A job that is being put together, in a candidate's state. */
typedef struct {
    const el_request *request;
    const el_gpu_properties *device;
    el_candidate *candidate;
    el_job *job;
} el_draft;

/* One launch. `nests` is by group, and NULL where the kernel has no use for one. */
typedef struct {
    el_kernel_family family;
    el_tile tile;
    const el_operation *operation;
    const el_nest *nests[EL_GROUPS];
    int64_t parts; /* of the sums; 0 stands for 1 */
    el_gpu_work work;
} el_pass_request;

el_draft el_draft_begin(const el_request *request, el_candidate *candidate);

/* These are NULL or false if the job has no room for the loops. */
el_pass *el_draft_add(el_draft *draft, const el_pass_request *request);
bool el_draft_add_group(el_draft *draft, const el_nest *nest, el_group *group);

/* The rest of an el_solver. */
einloom_status el_job_prepare(void *state);
einloom_status el_job_run(const void *state, const el_run *run);
void el_job_describe(const void *state, char *buffer, size_t capacity);

#define EL_JOB_FUNCTIONS .run = el_job_run, .describe = el_job_describe, .prepare = el_job_prepare

#endif

/* Putting a job together, and choosing the kernel for each of its passes. */
#include "base/alloc.h"
#include "base/integers.h"
#include "gpu/job.h"

#include <string.h>

_Static_assert(sizeof(el_job) <= EL_STATE_CAPACITY, "a job is a candidate's state");
_Static_assert((int)EL_KERNEL_SLOTS == (int)EL_SLOTS, "kernels number the slots as Problems do");

/* Compiling takes as long as hundreds of steps of this size. Smaller ones share generic kernels. */
static const double SPECIALIZED_BYTES = 1 << 27, SPECIALIZED_SLOTS = 1e10;
/* Unrolling more loops than this gains little, and the steps of a circuit would each differ. */
static const int MOST_SPECIALIZED_LOOPS = 5;
/* Leaves room for a tile that reaches past the end. */
static const double MOST_NARROW = 2147483647.0 - 65536;

el_draft el_draft_begin(const el_request *request, el_candidate *candidate) {
    el_job *job = (el_job *)candidate->state;
    memset(job, 0, offsetof(el_job, loops));
    job->device = el_gpu_of_backend(request->backend)->device;
    candidate->seconds = 0;
    candidate->workspace_bytes = 0;
    return (el_draft){request, &job->device->properties, candidate, job};
}

/* Granlund and Montgomery's division by multiplication. */
static el_kernel_loop to_kernel_loop(const el_loop *loop) {
    el_kernel_loop made = {.extent = loop->extent};
    memcpy(made.stride, loop->stride, sizeof made.stride);
    uint64_t extent = (uint64_t)loop->extent;
    if (extent > INT32_MAX)
        return made;
    while (UINT64_C(1) << made.shift < extent)
        made.shift++;
    made.multiplier = (uint32_t)((((UINT64_C(1) << made.shift) - extent) << 32) / extent + 1);
    return made;
}

bool el_draft_add_group(el_draft *draft, const el_nest *nest, el_group *group) {
    el_job *job = draft->job;
    *group = (el_group){job->loop_count, 0, 1, INT64_MAX};
    if (nest && job->loop_count + nest->count > EL_KERNEL_LOOPS)
        return false;
    for (; nest && group->count < nest->count; group->count++) {
        job->loops[job->loop_count++] = to_kernel_loop(&nest->loops[group->count]);
        group->size *= nest->loops[group->count].extent;
    }
    if (nest && nest->guard_limit > 0)
        group->guard_limit = nest->guard_limit;
    draft->candidate->state_bytes =
        offsetof(el_job, loops) + (size_t)job->loop_count * sizeof *job->loops;
    return true;
}

static bool needs_wide_offsets(const el_job *job, const el_pass *pass, int64_t parts) {
    double reach[EL_SLOTS] = {[EL_OUT] = (double)(parts * pass->shape.part_stride)};
    double most = (double)pass->blocks;
    for (int g = 0; g < EL_GROUPS; g++) {
        el_group group = pass->shape.groups[g];
        most = el_most(most, (double)group.size);
        for (const el_kernel_loop *loop = &job->loops[group.first]; group.count-- > 0; loop++) {
            for (int slot = 0; slot < EL_SLOTS; slot++)
                reach[slot] += (double)(loop->extent - 1) * (double)el_abs(loop->stride[slot]);
        }
    }
    for (int slot = 0; slot < EL_SLOTS; slot++)
        most = el_most(most, reach[slot]);
    return most > MOST_NARROW;
}

static uint32_t pack(const int *bytes, int count) {
    uint32_t word = 0;
    for (int i = 0; i < count; i++)
        word |= (uint32_t)bytes[i] << 8 * i;
    return word;
}

static void choose_kernel(const el_draft *draft, const el_pass_request *request, el_pass *pass) {
    const el_kernel_shape *shape = &pass->shape;
    el_gpu_habit habit = el_gpu_of_backend(draft->request->backend)->habit;
    el_kernel_key *key = &pass->key;
    *key = (el_kernel_key){request->family, request->operation->compute, .tile = request->tile,
                           .semiring = request->operation->semiring};
    key->is_wide = habit == EL_GPU_ALWAYS_WIDE ||
                   needs_wide_offsets(draft->job, pass, el_max(1, request->parts));
    key->is_specialized = request->work.bytes >= SPECIALIZED_BYTES ||
                          request->work.blocks * request->work.slots >= SPECIALIZED_SLOTS;
    int counts[EL_GROUPS], dtypes[EL_SLOTS];
    for (int g = 0; g < EL_GROUPS; g++) {
        counts[g] = shape->groups[g].count;
        key->is_specialized &= counts[g] <= MOST_SPECIALIZED_LOOPS;
    }
    key->is_specialized |= habit == EL_GPU_ALWAYS_SPECIALIZED;
    /* Unused slots take the output's type, so that a scaling shares its kernel with a copy. */
    bool is_uniform = true;
    for (int slot = 0; slot < EL_SLOTS; slot++) {
        dtypes[slot] = shape->dtype[slot <= shape->input_count ? slot : EL_OUT];
        is_uniform &= dtypes[slot] == dtypes[EL_OUT];
    }
    if (key->is_specialized || is_uniform || key->family == EL_KERNEL_MMA)
        key->dtypes = pack(dtypes, EL_SLOTS);
    if (key->is_specialized || key->family == EL_KERNEL_FOLD)
        key->inputs = shape->input_count;
    if (key->is_specialized) {
        key->functions = pack(shape->function, EL_SLOTS);
        key->combines = pack(shape->combine, EL_SLOTS);
        key->counts = pack(counts, EL_GROUPS);
    }
}

el_pass *el_draft_add(el_draft *draft, const el_pass_request *request) {
    el_pass *pass = &draft->job->passes[draft->job->pass_count++];
    el_kernel_shape *shape = &pass->shape;
    const el_operation *operation = request->operation;
    for (int g = 0; g < EL_GROUPS; g++) {
        if (!el_draft_add_group(draft, request->nests[g], &shape->groups[g]))
            return NULL;
    }
    shape->input_count = operation->input_count;
    for (int slot = 0; slot <= operation->input_count; slot++) {
        shape->dtype[slot] = (int)operation->dtype[slot];
        shape->function[slot] = (int)operation->function[slot];
        shape->combine[slot] = (int)operation->combine[slot];
    }
    shape->part_length = el_ceil_div(shape->groups[EL_SUMS].size, el_max(1, request->parts));
    if (request->parts > 1)
        shape->part_stride = el_problem_elements(draft->request->problem, EL_OUT);
    pass->blocks = (int64_t)request->work.blocks;
    choose_kernel(draft, request, pass);
    draft->candidate->seconds += el_gpu_seconds(draft->device, request->work);
    return pass;
}

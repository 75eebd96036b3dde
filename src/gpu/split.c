/* Split-K: blocks sum parts of a long sum into the workspace, and a second pass adds the parts in a
 * fixed order. Nothing is atomic, so each run gives the same bits. */
#include "base/alloc.h"
#include "base/integers.h"
#include "gpu/passes.h"

/* Enough blocks that the last few don't leave the device idle. */
static const double BLOCKS_A_UNIT = 8;

int64_t el_split_sums(el_draft *draft, double blocks, int64_t least_length, el_problem *partial) {
    const el_problem *problem = draft->request->problem;
    int64_t outputs = el_problem_elements(problem, EL_OUT);
    int64_t length = el_problem_iterations(problem) / outputs;
    int64_t part_bytes = outputs * el_dtype_size(problem->operation.compute);
    int64_t parts = (int64_t)(BLOCKS_A_UNIT * draft->device->units / blocks);
    parts = el_min(parts, length / least_length);
    parts = el_min(parts, (draft->request->workspace_limit & -EL_WORKSPACE_ALIGNMENT) / part_bytes);
    if (parts < 2)
        return 0;
    /* No part may be empty. */
    parts = el_ceil_div(length, el_ceil_div(length, parts));
    draft->candidate->workspace_bytes = el_align(parts * part_bytes, EL_WORKSPACE_ALIGNMENT);
    *partial = *problem;
    partial->operation.dtype[EL_OUT] = problem->operation.compute;
    int64_t stride = 1;
    for (int i = 0; problem->loops[i].stride[EL_OUT] != 0; stride *= problem->loops[i++].extent)
        partial->loops[i].stride[EL_OUT] = stride;
    return parts;
}

bool el_add_joining(el_draft *draft, int64_t parts) {
    const el_problem *problem = draft->request->problem;
    const el_operation *operation = &problem->operation;
    el_problem joining;
    joining.operation = (el_operation){EL_PROBLEM_REDUCE, 1, operation->compute,
                                       .dtype = {operation->dtype[EL_OUT], operation->compute}};
    joining.operation.combine[EL_A] = operation->combine[EL_A];
    joining.operation.semiring = operation->semiring;
    int64_t outputs = 1;
    int count = 0;
    for (; problem->loops[count].stride[EL_OUT] != 0; outputs *= problem->loops[count++].extent)
        joining.loops[count] = (el_loop){problem->loops[count].extent,
                                         {problem->loops[count].stride[EL_OUT], outputs}};
    joining.loops[count] = (el_loop){parts, {0, outputs}};
    joining.loop_count = count + 1;
    el_problem_canonicalize(&joining);
    int lanes = 1;
    while (lanes < 256 && 4 * lanes < parts && lanes * outputs < 256L * draft->device->units)
        lanes *= 2;
    return el_add_fold(draft, &joining, lanes, 1);
}

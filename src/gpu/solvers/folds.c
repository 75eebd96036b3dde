/* The solvers of the fold kernel. `batched` gives each output a thread, for tiny products and
 * batches of them. `dot` and `reduce` let lanes share a sum, and then blocks too. */
#include "gpu/solvers/solvers.h"

static const int LANES[] = {1, 8, 32, 256};

enum {
    LANE_CHOICES = sizeof LANES / sizeof *LANES
};

static bool propose(const el_request *request, el_candidate *candidate) {
    return el_propose_fold(request, candidate, LANES[request->variant % LANE_CHOICES],
                           request->variant >= LANE_CHOICES);
}

static bool propose_batched(const el_request *request, el_candidate *candidate) {
    return el_propose_fold(request, candidate, 1, false);
}

static bool propose_dot(const el_request *request, el_candidate *candidate) {
    el_request beyond_batched = *request;
    beyond_batched.variant++;
    return propose(&beyond_batched, candidate);
}

const el_solver el_gpu_batched_solver = {"batched", EL_PROBLEM_CONTRACT, 1, propose_batched,
                                         EL_JOB_FUNCTIONS};
const el_solver el_gpu_dot_solver = {"dot", EL_PROBLEM_CONTRACT, 2 * LANE_CHOICES - 1, propose_dot,
                                     EL_JOB_FUNCTIONS};
const el_solver el_gpu_reduce_solver = {"reduce", EL_PROBLEM_REDUCE, 2 * LANE_CHOICES, propose,
                                        EL_JOB_FUNCTIONS};

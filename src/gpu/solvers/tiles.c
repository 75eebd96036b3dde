/* The solvers of the tiled kernels: square tiles, thin ones for a small operand, split-K for a
 * small output, and the tensor cores. */
#include "gpu/solvers/solvers.h"

static bool propose_shape(const el_request *request, el_candidate *candidate, int shape,
                          bool splits) {
    return el_propose_tiles(request, candidate, EL_KERNEL_GETT,
                            el_tile_shape(shape, request->problem->operation.compute), splits);
}

static bool propose_square(const el_request *request, el_candidate *candidate) {
    return propose_shape(request, candidate, request->variant, false);
}

static bool propose_thin(const el_request *request, el_candidate *candidate) {
    return propose_shape(request, candidate, EL_SQUARE_TILES + request->variant, false);
}

static bool propose_split(const el_request *request, el_candidate *candidate) {
    return propose_shape(request, candidate, request->variant, true);
}

static bool propose_mma(const el_request *request, el_candidate *candidate) {
    const el_operation *operation = &request->problem->operation;
    einloom_dtype input = operation->dtype[EL_A];
    return el_gpu_of_backend(request->backend)->device->properties.has_tensor_cores &&
           !el_is_tropical(operation->semiring) &&
           (input == EINLOOM_F64 || el_dtype_is_half(input)) && operation->dtype[EL_B] == input &&
           operation->compute == el_dtype_compute(input) &&
           el_propose_tiles(request, candidate, EL_KERNEL_MMA, el_tile_shape(0, operation->compute),
                            request->variant == 1);
}

const el_solver el_gpu_tiled_solver = {"tiled", EL_PROBLEM_CONTRACT, EL_SQUARE_TILES,
                                       propose_square, EL_JOB_FUNCTIONS};
const el_solver el_gpu_thin_solver = {"thin", EL_PROBLEM_CONTRACT, EL_TILES - EL_SQUARE_TILES,
                                      propose_thin, EL_JOB_FUNCTIONS};
const el_solver el_gpu_split_k_solver = {"split-k", EL_PROBLEM_CONTRACT, EL_SQUARE_TILES,
                                         propose_split, EL_JOB_FUNCTIONS};
/* It has passed only on a model of the instruction, so it is used only if GETT or TGETT is asked
 * for. */
const el_solver el_gpu_mma_solver = {
    "tensor-cores",
    EL_PROBLEM_CONTRACT,
    2,
    propose_mma,
    EL_JOB_FUNCTIONS,
    .barred_algos = ~(EL_ALGO_BIT(EINLOOM_ALGO_GETT) | EL_ALGO_BIT(EINLOOM_ALGO_TGETT))};

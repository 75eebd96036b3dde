/* The GPU solvers. Tuning files store their names and variant numbers. */
#ifndef EL_GPU_SOLVERS_SOLVERS_H
#define EL_GPU_SOLVERS_SOLVERS_H

#include "gpu/passes.h"

extern const el_solver el_gpu_batched_solver, el_gpu_dot_solver, el_gpu_tiled_solver,
    el_gpu_thin_solver, el_gpu_split_k_solver, el_gpu_mma_solver, el_gpu_gemm_solver,
    el_gpu_reduce_solver, el_gpu_copy_solver, el_gpu_transpose_solver, el_gpu_elementwise_solver,
    el_gpu_scale_solver;

#endif

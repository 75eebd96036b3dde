/* The two ways to fold, which several solvers share. Each is false if it doesn't apply. */
#ifndef EL_GPU_PASSES_H
#define EL_GPU_PASSES_H

#include "gpu/job.h"

/* Adds a pass of the fold kernel, whose `lanes` are a power of two up to 256. */
bool el_add_fold(el_draft *draft, const el_problem *problem, int lanes, int64_t parts);

/* A whole job of that kernel. With `splits`, a second pass joins parts of the sums. */
bool el_propose_fold(const el_request *request, el_candidate *candidate, int lanes, bool splits);

/* Likewise for the tiled kernels. A tile's depth is set here. */
bool el_propose_tiles(const el_request *request, el_candidate *candidate, el_kernel_family family,
                      el_tile tile, bool splits);

/* The shapes of tile that the multiply-add kernel has for a type. */
enum {
    EL_SQUARE_TILES = 3,
    EL_TILES = 7
};

el_tile el_tile_shape(int variant, einloom_dtype compute);

/* Split-K. `partial` is the problem with its output dense in the workspace, and `parts` of them lie
 * end to end there. Gives 0 unless two or more fit the limit, and fill the device better. */
int64_t el_split_sums(el_draft *draft, double blocks, int64_t least_length, el_problem *partial);
bool el_add_joining(el_draft *draft, int64_t parts);

#endif

/* Many tiny products. The kernel runs along the batch itself, so a product costs no call and no
 * set-up. The variant says what is packed. */
#include "cpu/arrange_product.h"
#include "cpu/driver.h"
#include "cpu/solvers/solvers.h"

static bool arrange(el_schedule *schedule, int variant, el_draft *draft) {
    return el_arrange_product(
        schedule, (el_product_style){.packing = (el_packing)variant, .repeat_batch = true}, draft);
}

static bool propose(const el_request *request, el_candidate *candidate) {
    el_product_sizes sizes = el_product_sizes_of(request->problem);
    bool tiny = sizes.m * sizes.n <= 256 && sizes.k <= 32;
    return tiny && sizes.batch > 1 && el_bid_schedule(request, arrange, candidate);
}

const el_solver el_batched_solver = {"batched", EL_PROBLEM_CONTRACT, 3,
                                     propose,   el_schedule_run,     el_schedule_describe};

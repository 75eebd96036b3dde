/* Sums, products, maxima and minima over some of the loops of one operand. */
#include "cpu/arrange_rows.h"
#include "cpu/bodies/bodies.h"
#include "cpu/driver.h"
#include "cpu/solvers/solvers.h"

enum {
    ACROSS = 1,
    WIDE = 2,
    SPLIT = 4
};

static bool arrange(el_schedule *schedule, int variant, el_draft *draft) {
    el_row_style style = {variant & ACROSS ? &el_across_body : &el_along_body, EL_A, variant & WIDE,
                          variant & SPLIT};
    return el_arrange_rows(schedule, style, draft);
}

static bool propose(const el_request *request, el_candidate *candidate) {
    return (!(request->variant & SPLIT) || request->backend->threads > 1) &&
           el_bid_schedule(request, arrange, candidate);
}

const el_solver el_reduce_solver = {"reduce", EL_PROBLEM_REDUCE, 8,
                                    propose,  el_schedule_run,   el_schedule_describe};

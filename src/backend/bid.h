/* Asking a back end's solvers to bid for a Problem. */
#ifndef EL_BACKEND_BID_H
#define EL_BACKEND_BID_H

#include "backend/backend.h"

typedef struct {
    const el_solver *solver;
    int variant;
    el_candidate candidate;
} el_bid;

/* Asks one solver, for the request's variant. */
bool el_bid_from(const el_solver *solver, const el_request *request, el_bid *bid);

/* The lowest bid among all variants of `solver`, or of every solver if that is NULL. */
bool el_bid_lowest(const el_solver *solver, const el_request *request, el_bid *bid);

/* A bid that needs no workspace, got at the least cost. For very small problems. */
bool el_bid_quickly(const el_backend *backend, const el_problem *problem, el_bid *bid);

#endif

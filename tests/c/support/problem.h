/* A prepared formula as a Problem, for running one solver alone. */
#ifndef TESTS_PROBLEM_H
#define TESTS_PROBLEM_H

#include "backend/backend.h"
#include "formula.h"

el_problem to_problem(const formula *f, el_problem_kind kind);
void note_problem(const el_problem *problem);

/* With no workspace. `scales` has room for EL_SLOTS. */
el_run to_run(const formula *f, el_scalar *scales);

#endif

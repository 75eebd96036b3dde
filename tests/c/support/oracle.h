/* The right answer to a formula, by one plain loop over every combination of indices. */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include "formula.h"

/* The result's elements in C order, which the caller frees. */
number *oracle_evaluate(const formula *f);

/* Fails unless `actual` is the prepared formula's answer, to within rounding. */
void oracle_compare(const formula *f, const array *actual);

#endif

/* Seeded runs of the random expressions in support/random_einsum.c. */
#include "support/cases.h"
#include "support/random_einsum.h"

#include <stdlib.h>

static void expressions(void **state) {
    for_each_case(4000, check_expression);
}

static void larger_pairs(void **state) {
    for_each_case(1000, check_pair);
}

/* On a GPU most cases compile a kernel or two. */
static void semirings(void **state) {
    bool on_gpu = getenv("EINLOOM_TEST_RUNTIME") != NULL;
    for_each_case(on_gpu ? 150 : 1500, check_tropical_expression);
    for_each_case(on_gpu ? 40 : 300, check_tropical_pair);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(expressions),
                                       cmocka_unit_test(larger_pairs), cmocka_unit_test(semirings)};
    return RUN_TESTS(tests, argc, argv);
}

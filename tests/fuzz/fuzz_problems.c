/* Small problems against the oracle. The input makes the random tests' first choices. */
#include "fuzz.h"
#include "support/random.h"
#include "support/random_einsum.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const checks[])(void) = {check_expression, check_expression, check_pair,
                                           check_tropical_expression, check_tropical_pair};
    input from = {data, size};
    int kind = next_byte(&from) % COUNT_OF(checks);
    truncate_notes(0);
    random_seed((uint64_t)next_byte(&from));
    random_follow(from.data, from.size);
    checks[kind]();
    return 0;
}

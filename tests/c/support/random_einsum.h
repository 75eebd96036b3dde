/* Each draws one case from the stream of random numbers, and checks it against the oracle. */
#ifndef TESTS_RANDOM_EINSUM_H
#define TESTS_RANDOM_EINSUM_H

void check_expression(void);
void check_tropical_expression(void);
/* Two operands, which are larger. */
void check_pair(void);
void check_tropical_pair(void);

#endif

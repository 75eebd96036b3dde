/* Products whose point the random ones miss: precision, overlap, high ranks, and threads. */
#include "operands.h"

#include <complex.h>
#include <einloom/cache.h>
#include <math.h>
#include <pthread.h>

static const double one = 1, zero = 0;
static const float one_f = 1, zero_f = 0;

/* 4097^2 is odd, and too large for an f32. */
static void f64_precision_applies_to_f32_tensors(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands("i:1 i:1 : :", TAPP_F32, operands);
    float a = 4097, c = -4096 * 4098, d = 0;
    require_success(multiply(operands, TAPP_F64F64_ACCUM_F64, &one_f, &a, &a, &one_f, &c, &d));
    require(d == 1);
}

static void the_default_precision_is_the_widest(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands("i:2 i:2 : :", TAPP_F32, operands);
    operands[A].type = TAPP_F64;
    double a[] = {1 + 0x1p-40, -1};
    float b[] = {1, 1}, d = 0;
    require_success(multiply(operands, TAPP_DEFAULT_PREC, &one_f, a, b, &zero_f, NULL, &d));
    require(d == 0x1p-40F);
}

static void a_low_precision_does_not_lower_that_of_d(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands(": : : :", TAPP_F64, operands);
    double a = 1 + 0x1p-40, d = 0;
    require_success(multiply(operands, TAPP_F16F16_ACCUM_F16, &one, &a, &one, &zero, NULL, &d));
    require(d == a);
}

/* C is past the range of f16, and beta is the least f16, 2^-24. */
static void c_is_scaled_before_it_is_rounded_to_a_half(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands(": : : :", TAPP_F16, operands);
    operands[C].type = TAPP_F32;
    uint16_t one_h = 0x3c00, three_h = 0x4200, infinity_h = 0x7c00, least = 1, d = 0;
    float c = 0x1p25F;
    require_success(multiply(operands, TAPP_DEFAULT_PREC, &one_h, &one_h, &one_h, &least, &c, &d));
    require(d == three_h);
    require_success(
        multiply(operands, TAPP_DEFAULT_PREC, &infinity_h, &one_h, &one_h, &least, &c, &d));
    require(d == infinity_h);
}

static void d_may_be_every_input(void **state) {
    const TAPP_prectype precisions[] = {TAPP_DEFAULT_PREC, TAPP_F64F64_ACCUM_F64};
    for (int i = 0; i < COUNT_OF(precisions); i++) {
        operand operands[ROLE_COUNT];
        parse_operands("ij:22 jk:22 ik:22 ik:22", TAPP_F32, operands);
        operands[C].strides[0] = 1;
        operands[C].strides[1] = 2;
        float x[] = {1, 2, 3, 4};
        require_success(multiply(operands, precisions[i], &one_f, x, x, &one_f, x, x));
        require(x[0] == 8 && x[1] == 13 && x[2] == 17 && x[3] == 26);
    }
}

static void d_may_be_its_own_transposed_addend(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands("i:2 k:2 ik:22 ik:22", TAPP_F64, operands);
    operands[C].strides[0] = 1;
    operands[C].strides[1] = 2;
    double ones[] = {1, 1}, x[] = {1, 2, 3, 4};
    require_success(multiply(operands, TAPP_DEFAULT_PREC, &one, ones, ones, &one, x, x));
    require(x[0] == 2 && x[1] == 4 && x[2] == 3 && x[3] == 5);
}

/* Every other column of a matrix with five: a row's stride is less than its extent times 2. */
static void strides_of_d_may_interleave(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands("i:2 j:3 ij:23 ij:23", TAPP_F64, operands);
    operands[D].strides[0] = 5;
    operands[D].strides[1] = 2;
    double a[] = {1, 10}, b[] = {1, 2, 3}, d[10] = {0};
    const double wanted[10] = {1, 0, 2, 0, 3, 10, 0, 20, 0, 30};
    require_success(multiply(operands, TAPP_DEFAULT_PREC, &one, a, b, &zero, NULL, d));
    assert_memory_equal(d, wanted, sizeof d);
}

static void modes_of_extent_1_count_for_nothing(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands("i:2 : i:2 i:2", TAPP_F64, operands);
    for (operand *a = &operands[A]; a->rank < MOST_MODES; a->rank++) {
        a->indices[a->rank] = -a->rank;
        a->extents[a->rank] = 1;
        a->strides[a->rank] = INT64_MIN;
    }
    double a[] = {2, 3}, b = 5, d[2];
    require_success(multiply(operands, TAPP_DEFAULT_PREC, &one, a, &b, &zero, NULL, d));
    require(d[0] == 10 && d[1] == 15);
}

static void empty_tensors_need_no_data(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands("ik:20 k:0 i:2 i:2", TAPP_F64, operands);
    double c[] = {1, 2}, d[] = {NAN, NAN}, beta = 3;
    require_success(multiply(operands, TAPP_DEFAULT_PREC, &one, NULL, NULL, &beta, c, d));
    require(d[0] == 3 && d[1] == 6);
    parse_operands("i:0 j:2 ij:02 ij:02", TAPP_F64, operands);
    require_success(multiply(operands, TAPP_DEFAULT_PREC, &one, NULL, c, &beta, NULL, NULL));
}

static void a_batch_runs_in_order(void **state) {
    operand operands[ROLE_COUNT];
    parse_operands(": : : :", TAPP_F64, operands);
    TAPP_tensor_product product;
    require_success(create_product(operands, TAPP_DEFAULT_PREC, &product));
    double digits[] = {1, 2, 3}, number = 0, ten = 10;
    const void *a[] = {&digits[0], &digits[1], &digits[2]}, *b[] = {&one, &one, &one};
    const void *c[] = {&number, &number, &number};
    void *d[] = {&number, &number, &number};
    require_success(TAPP_execute_batched_product(product, 0, NULL, 3, &one, a, b, &ten, c, d));
    require(number == 123);
    require_success(
        TAPP_execute_batched_product(product, 0, NULL, 0, &one, NULL, NULL, &ten, NULL, NULL));
    require_success(TAPP_destroy_tensor_product(product));
}

/* This product has all three plans, and a temporary between them. */
static TAPP_tensor_product staged_product(void) {
    operand operands[ROLE_COUNT];
    parse_operands("ij:23 j:3 i:2 i:2", TAPP_C32, operands);
    operands[C].op = TAPP_CONJUGATE;
    TAPP_tensor_product product;
    require_success(create_product(operands, TAPP_F64F64_ACCUM_F64, &product));
    return product;
}

static bool runs_right(TAPP_tensor_product product, float x) {
    float complex a[] = {1, 2, 3, 4, 5, 6}, b[] = {x, x, x}, d[] = {x * I, 1}, unit = 1;
    return TAPP_execute_product(product, 0, NULL, &unit, a, b, &unit, d, d) == 0 &&
           d[0] == 6 * x - x * I && d[1] == 15 * x + 1;
}

static void executing_plans_nothing(void **state) {
    TAPP_tensor_product product = staged_product();
    einloom_release_memory();
    einloom_cache_stats before, after;
    einloom_cache_info(&before);
    require(runs_right(product, 1));
    einloom_cache_info(&after);
    require(after.hits == before.hits && after.misses == before.misses);
    require_success(TAPP_destroy_tensor_product(product));
}

typedef struct {
    TAPP_tensor_product product;
    int number, failures;
} worker;

static void *work(void *context) {
    worker *self = context;
    for (int i = 0; i < 500; i++) {
        int key = self->number * 100 + i % 100;
        void *found = NULL;
        self->failures += !runs_right(self->product, (float)key) ||
                          TAPP_attr_set(self->product, key, self) ||
                          TAPP_attr_get(self->product, key, &found) || found != self;
    }
    return NULL;
}

static void threads_share_a_product(void **state) {
    TAPP_tensor_product product = staged_product();
    pthread_t threads[4];
    worker workers[COUNT_OF(threads)];
    for (int i = 0; i < COUNT_OF(threads); i++) {
        workers[i] = (worker){product, i};
        require(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    }
    for (int i = 0; i < COUNT_OF(threads); i++)
        require(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < COUNT_OF(threads); i++)
        require(workers[i].failures == 0);
    require_success(TAPP_destroy_tensor_product(product));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(f64_precision_applies_to_f32_tensors),
                                       cmocka_unit_test(the_default_precision_is_the_widest),
                                       cmocka_unit_test(a_low_precision_does_not_lower_that_of_d),
                                       cmocka_unit_test(c_is_scaled_before_it_is_rounded_to_a_half),
                                       cmocka_unit_test(d_may_be_every_input),
                                       cmocka_unit_test(d_may_be_its_own_transposed_addend),
                                       cmocka_unit_test(strides_of_d_may_interleave),
                                       cmocka_unit_test(modes_of_extent_1_count_for_nothing),
                                       cmocka_unit_test(empty_tensors_need_no_data),
                                       cmocka_unit_test(a_batch_runs_in_order),
                                       cmocka_unit_test(executing_plans_nothing),
                                       cmocka_unit_test(threads_share_a_product)};
    return RUN_TESTS(tests, argc, argv);
}

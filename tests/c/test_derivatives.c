/* Differentiation from C: the functions, tapes and rules, what they keep in memory, and what they
 * do when an allocation fails. The Python tests check the mathematics on random expressions. */
#include "support/api.h"

#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>

static int64_t live_bytes, peak_bytes, allocations, refused = -1;

__typeof__(malloc) __real_malloc;
__typeof__(posix_memalign) __real_posix_memalign;
__typeof__(free) __real_free;

static void *counted(void *memory) {
    live_bytes += (int64_t)malloc_usable_size(memory);
    peak_bytes = live_bytes > peak_bytes ? live_bytes : peak_bytes;
    return memory;
}

void *__wrap_malloc(size_t size) {
    return allocations++ == refused ? NULL : counted(__real_malloc(size));
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    int status = allocations++ == refused ? ENOMEM : __real_posix_memalign(memory, alignment, size);
    if (status == 0)
        counted(*memory);
    return status;
}

void __wrap_free(void *memory) {
    live_bytes -= (int64_t)malloc_usable_size(memory);
    __real_free(memory);
}

/* The trace of x^3, with the options in the context. */
static einloom_status cubic(void *options, einloom_tensor *const *x, einloom_tensor **value) {
    return einloom_einsum("ij,jk,ki", 3, (einloom_tensor *[]){*x, *x, *x}, value, options, NULL);
}

static void the_four_functions(void **state) {
    einloom_function f = {cubic, NULL, 1, 1};
    einloom_tensor *x = RAMP(2, 2), *v = ONES(2, 2), *value, *change;
    require_ok(einloom_grad(&f, &x, &value, &change));
    require_all(keep(value), 155);
    require_values(keep(change), VALUES(21, 45, 30, 66));
    require_ok(einloom_jvp(&f, &x, &v, NULL, &change));
    require_all(keep(change), 162);
    require_ok(
        einloom_vjp(&f, &x, (einloom_tensor *[]){filled(EINLOOM_F32, SCALAR, 2)}, NULL, &change));
    require_values(keep(change), VALUES(42, 90, 60, 132));
    require_ok(einloom_hvp(&f, &x, &v, NULL, &change));
    require_values(keep(change), VALUES(21, 33, 27, 39));
    require(einloom_tensor_mode(change) == EINLOOM_MODE_PLAIN);
    require_error(
        einloom_grad(&f, (einloom_tensor *[]){ramp(EINLOOM_I32, SHAPE(2, 2))}, NULL, &change),
        EINLOOM_ERROR_TYPE, "primal 0", "i32");
}

static einloom_tensor *watched(einloom_tape *tape, einloom_tensor *tensor) {
    einloom_tensor *tracked;
    require_ok(einloom_tape_watch(tape, tensor, NULL, &tracked));
    return keep(tracked);
}

static void a_tape_keeps_its_records_only_if_asked(void **state) {
    einloom_tape *tape;
    require_ok(einloom_tape_create(EINLOOM_MODE_REVERSE, NULL, NULL, &tape));
    einloom_tensor *x = watched(tape, RAMP(2)), *addend = watched(tape, RAMP(2)), *gradients[3];
    einloom_tensor *y = einsum(CALL("i,i->i", {x, x}, .run = {&(double){3}, &(double){5}, addend}));
    einloom_tensor *loss = einsum(CALL("i,i", {y, RAMP(2)}));
    einloom_backward pass = {1, &loss, NULL, 3, (einloom_tensor *[]){x, addend, y}, true};
    for (int round = 0; round < 2; round++, pass.keeps_records = false) {
        require_ok(einloom_tape_backward(tape, &pass, gradients));
        require_values(keep(gradients[0]), VALUES(6, 24));
        require_values(keep(gradients[1]), VALUES(5, 10));
        require_values(keep(gradients[2]), VALUES(1, 2));
    }
    require_error(einloom_tape_backward(tape, &pass, gradients), EINLOOM_ERROR_STATE, "earlier");
    einloom_tape_release(tape);
    require(einloom_tensor_mode(x) == EINLOOM_MODE_PLAIN);
}

static void unrelated_tapes_and_changed_inputs_are_errors(void **state) {
    einloom_tape *first, *second;
    require_ok(einloom_tape_create(EINLOOM_MODE_REVERSE, NULL, NULL, &first));
    require_ok(einloom_tape_create(EINLOOM_MODE_FORWARD, NULL, NULL, &second));
    einloom_tensor *storage = RAMP(2), *x = watched(first, storage), *gradient;
    require_error(try_einsum(CALL("i,i", {x, watched(second, RAMP(2))})), EINLOOM_ERROR_STATE,
                  "operand 1", "different tapes");
    einloom_tensor *loss = einsum(CALL("i,i", {x, x}));
    einsum(CALL("i->i", {ONES(2)}, storage));
    require_error(
        einloom_tape_backward(first, &(einloom_backward){1, &loss, NULL, 1, &x}, &gradient),
        EINLOOM_ERROR_STATE, "changed");
    einloom_tape_release(first);
    einloom_tape_release(second);
}

static einloom_status round_down(const einloom_rule_call *use, einloom_tensor **outputs) {
    return einloom_unary(use->runtime, EINLOOM_OP_FLOOR, use->inputs[0], outputs);
}

static einloom_status pass_through(const einloom_rule_call *use, einloom_tensor *const *cotangents,
                                   const bool *wanted, einloom_tensor **gradients) {
    require(wanted[0] && !einloom_tensor_data(use->inputs[0]));
    gradients[0] = einloom_tensor_retain(cotangents[0]);
    return EINLOOM_OK;
}

static void count_release(void *count) {
    ++*(int *)count;
}

static einloom_status straight_through(void *count, einloom_tensor *const *x,
                                       einloom_tensor **value) {
    einloom_rule rule = {"rounding",   1, EINLOOM_NEEDS_NOTHING, round_down, NULL, pass_through,
                         count_release};
    return einloom_rule_apply(&rule, &(einloom_rule_call){count, NULL, 1, x}, value);
}

static void a_custom_rule_is_used_and_released(void **state) {
    int releases = 0;
    einloom_function f = {straight_through, &releases, 1, 1};
    einloom_tensor *x = filled(EINLOOM_F64, SCALAR, 2.5), *value, *change;
    require_ok(einloom_grad(&f, &x, &value, &change));
    require_all(keep(value), 2);
    require_all(keep(change), 1);
    require_error(einloom_jvp(&f, &x, &x, NULL, &change), EINLOOM_ERROR_ARGUMENT, "rounding",
                  "forward");
    assert_int_equal(releases, 2);
}

/* The most that a gradient has in memory at once, beyond its results. */
static int64_t peak_of_gradient(einloom_function *f, einloom_tensor *x, double expected) {
    einloom_tensor *gradient;
    /* A mapped block's size would include a random part of its alignment, which nothing touches. */
    mallopt(M_MMAP_MAX, 0);
    einloom_cache_set_limits(-1, 0);
    int64_t before = peak_bytes = live_bytes;
    require_ok(einloom_grad(f, &x, NULL, &gradient));
    int64_t peak = peak_bytes - before;
    require_all(gradient, expected);
    einloom_tensor_release(gradient);
    return peak;
}

static einloom_status tetrahedron(void *options, einloom_tensor *const *x, einloom_tensor **value) {
    return einloom_einsum("abc,ade,bdf,cef->", 4, (einloom_tensor *[]){*x, *x, *x, *x}, value,
                          options, NULL);
}

static void the_backward_pass_keeps_to_the_limit(void **state) {
    /* Four gradients, and the sum of two. */
    const int64_t side = 30, results = 5 * side * side * side * 8,
                  limits[] = {100000, 1 << 20, 8 << 20};
    einloom_options options = {0};
    einloom_function f = {tetrahedron, &options, 1, 1};
    einloom_tensor *x = ONES(side, side, side);
    assert_true(peak_of_gradient(&f, x, 4 * 27000) > results + limits[2]);
    for (int i = 0; i < COUNT_OF(limits); i++) {
        options.memory_limit = limits[i];
        /* The first call also fills the cache of plans. */
        peak_of_gradient(&f, x, 4 * 27000);
        assert_in_range(peak_of_gradient(&f, x, 4 * 27000), 0, results + limits[i]);
    }
}

/* Each sum's inputs, and each square, are needed by nothing once it is made. */
static einloom_status wasteful(void *context, einloom_tensor *const *x, einloom_tensor **value) {
    einloom_tensor *sum = einloom_tensor_retain(*x), *next, *square;
    for (int i = 0; i < 50; i++, sum = next) {
        require_ok(einloom_binary(NULL, EINLOOM_OP_MULTIPLY, sum, sum, &square));
        require_ok(einloom_binary(NULL, EINLOOM_OP_ADD, sum, *x, &next));
        einloom_tensor_release(square);
        einloom_tensor_release(sum);
    }
    einloom_status status = einloom_einsum("i->", 1, &sum, value, NULL, NULL);
    einloom_tensor_release(sum);
    return status;
}

static void a_tape_frees_what_it_no_longer_needs(void **state) {
    einloom_function f = {wasteful, NULL, 1, 1};
    assert_in_range(peak_of_gradient(&f, ONES(100000), 51), 0, 4 * 800000);
}

static void each_failed_allocation_is_reported_and_leaks_nothing(void **state) {
    einloom_options options = {0};
    einloom_function f = {cubic, &options, 1, 1};
    einloom_tensor *x = RAMP(2, 2), *v = ONES(2, 2);
    for (int variant = 0; variant < 4; variant++) {
        options.sliced = (einloom_list){variant & 1, INTEGERS('j')};
        options.semiring = variant & 2 ? EINLOOM_SEMIRING_MAX_PLUS : EINLOOM_SEMIRING_PLUS_TIMES;
        int failures = 0;
        for (int64_t turn = 0; turn == 0 || allocations >= turn; turn++) {
            einloom_tensor *product = NULL;
            einloom_release_memory();
            int64_t before = live_bytes;
            allocations = 0;
            refused = turn;
            einloom_status status = einloom_hvp(&f, &x, &v, NULL, &product);
            refused = -1;
            require(status == (product ? EINLOOM_OK : EINLOOM_ERROR_OUT_OF_MEMORY));
            require(!product || *(double *)einloom_tensor_data(product) == (variant & 2 ? 0 : 21));
            failures += !product;
            einloom_tensor_release(product);
            einloom_release_memory();
            require(live_bytes == before);
        }
        assert_true(failures > 50);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_four_functions),
        cmocka_unit_test(a_tape_keeps_its_records_only_if_asked),
        cmocka_unit_test(unrelated_tapes_and_changed_inputs_are_errors),
        cmocka_unit_test(a_custom_rule_is_used_and_released),
        cmocka_unit_test(the_backward_pass_keeps_to_the_limit),
        cmocka_unit_test(a_tape_frees_what_it_no_longer_needs),
        cmocka_unit_test(each_failed_allocation_is_reported_and_leaks_nothing),
    };
    /* The counts above aren't atomic. */
    einloom_runtime_set_process_default(cpu_runtime(BEST_ISA, ONE_THREAD));
    return RUN_TESTS(tests, argc, argv);
}

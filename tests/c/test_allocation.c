/* When the library allocates, and what it does when it can't. Linked with the allocator wrapped. */
#include "support/api.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEVER = -1
};

static atomic_int allocations, first_refused = NEVER;

static bool grant(void) {
    int index = allocations++;
    return first_refused == NEVER || index < first_refused;
}

__typeof__(malloc) __real_malloc;
__typeof__(posix_memalign) __real_posix_memalign;

void *__wrap_malloc(size_t size) {
    return grant() ? __real_malloc(size) : NULL;
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    return grant() ? __real_posix_memalign(memory, alignment, size) : ENOMEM;
}

/* Each of its elements comes to 40 * 50 * 6. */
static call network(int algorithm) {
    return (call){"abc,dbe,ef->fdca",
                  {ONES(9, 40, 7), ONES(8, 40, 50), filled(EINLOOM_F32, SHAPE(50, 11), 6)},
                  ONES(11, 8, 7, 9),
                  .options = {.runtime = cpu_runtime(BEST_ISA, TINY_CACHES),
                              .algo = algorithm,
                              .patient_seconds = LITTLE_PATIENCE}};
}

static int allocations_of_run(const einloom_plan *plan, call *c) {
    allocations = 0;
    require_ok(try_run(plan, c));
    int count = allocations;
    require_all(c->result, 12000);
    return count;
}

static void a_run_allocates_only_for_a_cold_pool(void **state) {
    for (int i = 0; i < ALGORITHM_COUNT; i++) {
        call c = network(algorithms[i]);
        einloom_plan *plan = make_plan(&c);
        einloom_release_memory();
        assert_true(allocations_of_run(plan, &c) > 0);
        assert_int_equal(allocations_of_run(plan, &c), 0);

        einloom_release_memory();
        c.run.workspace_bytes = einloom_plan_workspace_bytes(plan);
        c.run.workspace = allocate(c.run.workspace_bytes, 1);
        assert_int_equal(allocations_of_run(plan, &c), 0);
        free(c.run.workspace);
        einloom_plan_release(plan);
    }
}

/* Refuses the first allocation, then the second, and so on until the call succeeds. The leak
 * checker sees what each failure leaves behind. */
static void refuse_each_allocation(call c) {
    einloom_tensor *given = c.result;
    for (int granted = 0;; granted++) {
        einloom_release_memory();
        einloom_tuning_clear();
        allocations = 0;
        first_refused = granted;
        einloom_status status = try_einsum(&c);
        first_refused = NEVER;
        if (status == EINLOOM_OK) {
            assert_true(granted > 0);
            require_all(given ? given : keep(c.result), 12000);
            return;
        }
        require_error(status, EINLOOM_ERROR_OUT_OF_MEMORY, "memory");
        assert_true(einloom_last_bytes_needed() > 0);
        assert_ptr_equal(c.result, given);
        if (given)
            require_all(given, 1);
    }
}

static void failed_allocations_leave_the_result_untouched(void **state) {
    for (int i = 0; i < ALGORITHM_COUNT; i++) {
        call c = network(algorithms[i]);
        refuse_each_allocation(c);
        c.result = NULL;
        refuse_each_allocation(c);
    }
    call sliced = network(0);
    sliced.options.memory_limit = 2000;
    refuse_each_allocation(sliced);
}

/* Long enough to be annealed, and tight enough to be sliced. */
static void failed_allocations_end_a_search(void **state) {
    enum {
        COUNT = 16
    };
    int64_t names[2 * COUNT], extents[2 * COUNT], labels[COUNT][4];
    einloom_list operands[COUNT];
    for (int i = 0; i < 2 * COUNT; i++) {
        names[i] = i;
        extents[i] = 5;
    }
    for (int i = 0; i < COUNT; i++) {
        memcpy(labels[i], INTEGERS(i, (i + 1) % COUNT, COUNT + i, COUNT + (i + 4) % COUNT),
               sizeof labels[i]);
        operands[i] = (einloom_list){4, labels[i]};
    }
    einloom_network torus = {COUNT, operands, .labels = {2L * COUNT, names}, extents};
    einloom_options options = {.runtime = cpu_runtime(BEST_ISA, THREE_THREADS),
                               .memory_limit = 1 << 20};
    einloom_tree *tree = NULL;
    for (int granted = 0; !tree; granted += 1 + granted / 16) {
        allocations = 0;
        first_refused = granted;
        einloom_status status = einloom_tree_find(&torus, &options, &tree);
        first_refused = NEVER;
        if (!tree)
            require_error(status, EINLOOM_ERROR_OUT_OF_MEMORY, "memory");
    }
    assert_true(einloom_tree_slice_count(tree) > 1);
    einloom_tree_release(tree);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_allocates_only_for_a_cold_pool),
        cmocka_unit_test(failed_allocations_leave_the_result_untouched),
        cmocka_unit_test(failed_allocations_end_a_search),
    };
    return RUN_TESTS(tests, argc, argv);
}

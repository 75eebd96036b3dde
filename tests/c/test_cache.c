/* The plan cache and the pool of idle memory: reuse, caps and emptying. */
#include "support/api.h"

static einloom_cache_stats stats(void) {
    einloom_cache_stats now;
    einloom_cache_info(&now);
    return now;
}

static int start_empty(void **state) {
    einloom_cache_set_limits(1 << 24, 1 << 26);
    einloom_release_memory();
    return 0;
}

/* Each extent makes another plan, with an intermediate and too much work to skip the cache. */
static void multiply_three(int64_t extent) {
    einloom_tensor *wide = ONES(40, extent), *square = ONES(40, 40);
    require_all(einsum(CALL("ij,kj,kl->il", {wide, wide, square})), 40.0 * (double)extent);
}

static void a_repeated_call_is_a_hit(void **state) {
    einloom_cache_stats before = stats();
    multiply_three(30);
    multiply_three(31);
    multiply_three(30);
    einloom_cache_stats after = stats();
    assert_int_equal(after.plans, 2);
    assert_int_equal(after.misses - before.misses, 2);
    assert_int_equal(after.hits - before.hits, 1);
}

static void releasing_memory_empties_both(void **state) {
    multiply_three(30);
    assert_true(stats().plan_bytes > 0 && stats().pool_bytes > 0);
    einloom_release_memory();
    assert_int_equal(stats().plans, 0);
    assert_int_equal(stats().plan_bytes, 0);
    assert_int_equal(stats().pool_bytes, 0);
}

static void caps_are_kept(void **state) {
    multiply_three(20);
    einloom_cache_stats one = stats();
    einloom_cache_set_limits(5 * one.plan_bytes, 2 * one.pool_bytes);
    for (int64_t extent = 21; extent < 120; extent++) {
        multiply_three(extent);
        assert_in_range(stats().plan_bytes, 1, 5 * one.plan_bytes);
        assert_true(stats().pool_bytes <= 2 * one.pool_bytes);
    }
}

static void lowering_a_cap_takes_effect_at_once(void **state) {
    multiply_three(30);
    einloom_cache_stats before = stats();
    einloom_cache_set_limits(0, -1);
    assert_int_equal(stats().plans, 0);
    assert_int_equal(stats().pool_limit, before.pool_limit);
    assert_int_equal(stats().pool_bytes, before.pool_bytes);
    einloom_cache_set_limits(-1, 0);
    assert_int_equal(stats().plan_limit, 0);
    assert_int_equal(stats().pool_bytes, 0);

    multiply_three(30);
    assert_int_equal(stats().plans, 0);
    assert_int_equal(stats().pool_bytes, 0);
}

static void a_shorter_stats_struct_is_not_overrun(void **state) {
    einloom_cache_stats partial = {.plans = -1, .plan_limit = -1};
    einloom_cache_info_sized(&partial, offsetof(einloom_cache_stats, plan_limit));
    assert_true(partial.plans == 0 && partial.plan_limit == -1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_repeated_call_is_a_hit, start_empty),
        cmocka_unit_test_setup(releasing_memory_empties_both, start_empty),
        cmocka_unit_test_setup(caps_are_kept, start_empty),
        cmocka_unit_test_setup(lowering_a_cap_takes_effect_at_once, start_empty),
        cmocka_unit_test_setup(a_shorter_stats_struct_is_not_overrun, start_empty),
    };
    return RUN_TESTS(tests, argc, argv);
}

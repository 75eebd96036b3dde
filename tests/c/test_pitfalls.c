/* Kinds of fault that other einsum libraries have shipped, each checked with every algorithm on
 * every target. Those that need gigabytes are in huge.c. */
#include "support/api.h"
#include "support/mirror.h"

#include <math.h>
#include <sys/mman.h>

static einloom_options setting;

static call *configure(call *c) {
    c->options.runtime = setting.runtime;
    c->options.patient_seconds = setting.patient_seconds;
    if (operand_count(c) > 1)
        c->options.algo = setting.algo;
    return c;
}

#define RUN(...) einsum(configure(CALL(__VA_ARGS__)))

static void empty_sum(void) {
    einloom_tensor *a = ONES(2, 0), *b = ONES(0, 3);
    require_values(RUN("ik,kj->ij", {a, b}), VALUES(0, 0, 0, 0, 0, 0));
    require_all(RUN("ik,kj->ij", {a, b}, ONES(2, 3), .run.beta = &(double){10}), 10);
}

static void empty_result(void) {
    require_shape(RUN("mpqr,pj->mjqr", {ONES(0, 3, 2, 2), ONES(3, 2)}), SHAPE(0, 2, 2, 2));
}

static void beta_zero_ignores_the_result(void) {
    einloom_tensor *result = filled(EINLOOM_F64, SHAPE(2, 1, 1), NAN);
    RUN("bmk,bkn->bmn", {RAMP(2, 1, 2), RAMP(2, 2, 1)}, result, .run.beta = &(double){0});
    require_values(result, VALUES(5, 25));
}

static void result_overlaps_an_operand(void) {
    einloom_tensor *x = RAMP(2, 2);
    require_values(RUN("ij,jk->ik", {x, x}, x), VALUES(7, 10, 15, 22));
    require_values(RUN("ij->ji", {x}, x, .run.beta = &(double){1}), VALUES(14, 25, 25, 44));

    einloom_tensor *large = ONES(70, 70);
    require_all(RUN("ij,jk->ik", {large, large}, large, .run.beta = &(double){2}), 72);

    double data[] = {1, 2, 3, 4};
    einloom_tensor *head = view(data, EINLOOM_F64, SHAPE(3), NULL);
    einloom_tensor *tail = view(data + 1, EINLOOM_F64, SHAPE(3), NULL);
    require_values(RUN("i,i->i", {head, head}, tail), VALUES(1, 4, 9));
}

static void result_overlaps_the_addend(void) {
    einloom_tensor *x = RAMP(2, 2);
    einloom_tensor *transposed =
        view(einloom_tensor_data(x), EINLOOM_F64, SHAPE(2, 2), INTEGERS(1, 2));
    RUN("i,j->ij", {ONES(2), ONES(2)}, x, .run = {.beta = &(double){1}, .addend = transposed});
    require_values(x, VALUES(2, 4, 3, 5));
}

static void rank_zero_result(void) {
    require_all(RUN("i,i->", {RAMP(3), RAMP(3)}, filled(EINLOOM_F64, SCALAR, NAN)), 14);
}

static void summed_label_is_broadcast(void) {
    einloom_tensor *column = listed(EINLOOM_F64, SHAPE(2, 1), VALUES(2, 3));
    require_values(RUN("ij,jk->ik", {column, RAMP(3, 2)}), VALUES(18, 24, 27, 36));
}

static void diagonal_of_unequal_extents(void) {
    require_error(try_einsum(configure(CALL("ii->", {ONES(3, 1)}))), EINLOOM_ERROR_SHAPE, "'i'");
}

static void ellipses_of_different_rank(void) {
    einloom_tensor *result = RUN("i...k,k...j->i...j", {ONES(2, 4, 3), ONES(3, 2)});
    require_shape(result, SHAPE(2, 4, 2));
    require_all(result, 3);
}

static void repeated_labels(void) {
    require_all(RUN("ijij->", {RAMP(2, 3, 2, 3)}), 111);
    require_values(RUN("i->ii", {RAMP(2)}), VALUES(1, 0, 0, 2));
}

static void label_in_one_operand(void) {
    require_values(RUN("ij,jk->k", {RAMP(2, 2), RAMP(2, 2)}), VALUES(22, 32));
}

static void odd_strides(void) {
    double data[] = {1, 2, 3, 4, 5, 6};
    einloom_tensor *reversed = view(data + 2, EINLOOM_F64, SHAPE(2, 3), INTEGERS(3, -1));
    einloom_tensor *repeated = view(data, EINLOOM_F64, SHAPE(2, 3), INTEGERS(0, 1));
    einloom_tensor *sliding = view(data, EINLOOM_F64, SHAPE(2, 3), INTEGERS(1, 1));
    require_values(RUN("ij,j->i", {reversed, RAMP(3)}), VALUES(10, 28));
    require_values(RUN("ij,j->i", {repeated, RAMP(3)}), VALUES(14, 14));
    require_values(RUN("ij,j->i", {sliding, RAMP(3)}), VALUES(14, 20));
}

static void dtype_is_obeyed(void) {
    einloom_tensor *a = listed(EINLOOM_F32, SHAPE(1, 2), VALUES(4096, 1));
    require_all(RUN("ij,kj->ik", {a, a}, .options.dtype = EINLOOM_F64), 16777217);
}

static void path_keeps_the_type(void) {
    einloom_tensor *wide = listed(EINLOOM_I64, SHAPE(2), VALUES(300, 400));
    einloom_tensor *result = RUN("i,i,j->j", {wide, wide, ramp(EINLOOM_I32, SHAPE(2))});
    require(einloom_tensor_dtype(result) == EINLOOM_I64);
    require_values(result, VALUES(250000, 500000));

    /* The first step has only narrow operands, and overflows unless they are promoted first. */
    einloom_tensor *narrow = listed(EINLOOM_I32, SHAPE(2), VALUES(3e5, 4e5));
    result = RUN("i,i,j->j", {narrow, narrow, ramp(EINLOOM_I64, SHAPE(2))},
                 .options.optimize = EINLOOM_OPTIMIZE_LEFT_TO_RIGHT);
    require_values(result, VALUES(25e10, 50e10));
}

static void real_times_complex(void) {
    einloom_tensor *z = listed(EINLOOM_C128, SHAPE(2), VALUES(0, 1, 2, 0));
    require_values(RUN("ij,j->i", {RAMP(2, 2), z}), VALUES(4, 1, 8, 3));
}

static void halves_accumulate_in_single_precision(void) {
    for (einloom_dtype half = EINLOOM_F16; half <= EINLOOM_BF16; half++) {
        einloom_tensor *ones = filled(half, SHAPE(4096, 2), 1);
        require_values(RUN("ij->j", {ones}), VALUES(4096, 4096));
        require_all(RUN("ij,ik->jk", {ones, ones}), 4096);
    }
}

static void precision_is_kept(void) {
    /* Static, since making them takes longer than multiplying them. */
    static einloom_tensor *a, *identity;
    if (!a) {
        a = filled(EINLOOM_F32, SHAPE(256, 256), 1 + 0x1p-12);
        identity = einsum(CALL("i->ii", {filled(EINLOOM_F32, SHAPE(256), 1)}));
    }
    require_all(RUN("ik,kj->ij", {a, identity}), 1 + 0x1p-12);
}

static void permute_into_an_unaligned_buffer(void) {
    enum {
        N = 50
    };
    static _Alignas(64) double source[N][N][N], target[N * N * N + 1];
    for (int i = 0; i < N * N * N; i++) {
        source[i / (N * N)][i / N % N][i % N] = i;
        target[i + 1] = -1;
    }
    RUN("ijk->kji", {view(source, EINLOOM_F64, SHAPE(N, N, N), NULL)},
        view(target + 1, EINLOOM_F64, SHAPE(N, N, N), NULL));
    for (int i = 0; i < N * N * N; i++)
        require(target[i + 1] == source[i % N][i / N % N][i / (N * N)]);
}

static void similar_calls_get_their_own_results(void) {
    _Alignas(64) double data[] = {1, 2, 3, 4, 5};
    einloom_tensor *x = view(data, EINLOOM_F64, SHAPE(2, 2), NULL);
    einloom_tensor *transposed = view(data, EINLOOM_F64, SHAPE(2, 2), INTEGERS(1, 2));
    einloom_tensor *shifted = view(data + 1, EINLOOM_F64, SHAPE(2, 2), NULL);
    einloom_tensor *integers = ramp(EINLOOM_I64, SHAPE(2, 2));
    einloom_tensor *z = listed(EINLOOM_C128, SHAPE(1), VALUES(0, 1));
    for (int round = 0; round < 2; round++) {
        require_values(RUN("ij,jk->ik", {x, x}), VALUES(7, 10, 15, 22));
        require_values(RUN("ij,jk->ki", {x, x}), VALUES(7, 15, 10, 22));
        require_values(RUN("ij,kj->ik", {x, x}), VALUES(5, 11, 11, 25));
        require_values(RUN("ij,jk->ik", {transposed, x}), VALUES(10, 14, 14, 20));
        require_values(RUN("ij,jk->ik", {shifted, x}), VALUES(11, 16, 19, 28));
        require_values(RUN("ij,jk->ik", {integers, x}), VALUES(7, 10, 15, 22));
        require_values(RUN("ij,jk->ik", {integers, integers}), VALUES(7, 10, 15, 22));
        require_values(RUN("ij,jk->ik", {x, x}, .run.alpha = &(double){2}), VALUES(14, 20, 30, 44));
        require_values(RUN("i,i", {z, z}), VALUES(-1, 0));
        require_values(RUN("i,i", {z, z}, .options.conjugate = LIST(0)), VALUES(1, 0));
    }
}

/* Operand i has `width` labels, from i on. */
static einloom_tensor *chain(einloom_tensor *link, int count, int width,
                             einloom_list result_labels) {
    enum {
        LONGEST = 100
    };
    int64_t labels[LONGEST + 1];
    einloom_list operand_labels[LONGEST];
    einloom_tensor *operands[LONGEST], *result = NULL;
    mirror copies = {setting.runtime};
    mirror_add_tensor(&copies, link, false);
    mirror_upload(&copies);
    link = mirror_tensor(&copies, link);
    for (int i = 0; i <= count; i++)
        labels[i] = i;
    for (int i = 0; i < count; i++) {
        operand_labels[i] = (einloom_list){width, labels + i};
        operands[i] = link;
    }
    einloom_options options = setting;
    options.operand_labels = operand_labels;
    options.result_labels = &result_labels;
    require_ok(einloom_einsum(NULL, count, operands, &result, &options, NULL));
    mirror_end(&copies, &result);
    return keep(result);
}

static void more_than_52_labels(void) {
    einloom_tensor *identity = listed(EINLOOM_F64, SHAPE(2, 2), VALUES(1, 0, 0, 1));
    require_values(chain(identity, 59, 2, LIST(0, 59)), VALUES(1, 0, 0, 1));
}

static void network_with_no_shared_labels(void) {
    require_all(chain(ONES(2), 100, 1, (einloom_list){0}), 0x1p100);
}

static void highest_rank(void) {
    int64_t extents[EINLOOM_MAX_RANK];
    for (int axis = 0; axis < EINLOOM_MAX_RANK; axis++)
        extents[axis] = axis % 9 == 0 ? 2 : 1;
    shape of = {EINLOOM_MAX_RANK, extents};
    einloom_tensor *threes = filled(EINLOOM_F64, of, 3);
    einloom_tensor *result = RUN("...,...", {threes, threes});
    require_shape(result, of);
    require_all(result, 9);
}

/* Only the pages that hold elements are ever touched. A mirror would copy them all, so GPUs
 * have a test of their own for this. */
static void offsets_beyond_32_bits(void) {
    enum {
        ROWS = 3,
        COLUMNS = 80
    };
    if (is_gpu(setting.runtime))
        return;
    int64_t stride = (INT64_C(1) << 31) + 5;
    size_t bytes = (size_t)((ROWS - 1) * stride + 2 * COLUMNS) * sizeof(float);
    float *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(data != MAP_FAILED);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        data[i / COLUMNS * stride + i % COLUMNS] = 2;
    einloom_tensor *a = view(data, EINLOOM_F32, SHAPE(ROWS, COLUMNS), INTEGERS(stride, 1));
    einloom_tensor *out =
        view(data + COLUMNS, EINLOOM_F32, SHAPE(ROWS, COLUMNS), INTEGERS(stride, 1));
    einloom_tensor *square = RUN("ki,kj->ij", {a, a});
    require_all(square, 4 * ROWS);
    require_all(RUN("ik,kj->ij", {a, square}, out), 8 * ROWS * COLUMNS);
    require_all(RUN("ij->j", {a}), 2 * ROWS);
    munmap(data, bytes);
}

typedef struct {
    void (*check)(void);
} pitfall;

static void check_everywhere(void **state) {
    const pitfall *row = *state;
    setting.patient_seconds = LITTLE_PATIENCE;
    for (int target = 0; target < TARGET_COUNT; target++) {
        for (int i = 0; i < ALGORITHM_COUNT; i++) {
            setting.algo = algorithms[i];
            size_t mark = note("algorithm %d, on ", setting.algo);
            setting.runtime = target_runtime(target, THREE_THREADS);
            if (setting.runtime)
                row->check();
            truncate_notes(mark);
        }
    }
}

#define PITFALL(check)                                                               \
    {                                                                                \
        .name = #check, .test_func = check_everywhere, .initial_state = &(pitfall) { \
            check                                                                    \
        }                                                                            \
    }

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        PITFALL(empty_sum),
        PITFALL(empty_result),
        PITFALL(beta_zero_ignores_the_result),
        PITFALL(result_overlaps_an_operand),
        PITFALL(result_overlaps_the_addend),
        PITFALL(rank_zero_result),
        PITFALL(summed_label_is_broadcast),
        PITFALL(diagonal_of_unequal_extents),
        PITFALL(ellipses_of_different_rank),
        PITFALL(repeated_labels),
        PITFALL(label_in_one_operand),
        PITFALL(odd_strides),
        PITFALL(dtype_is_obeyed),
        PITFALL(path_keeps_the_type),
        PITFALL(real_times_complex),
        PITFALL(halves_accumulate_in_single_precision),
        PITFALL(precision_is_kept),
        PITFALL(permute_into_an_unaligned_buffer),
        PITFALL(similar_calls_get_their_own_results),
        PITFALL(more_than_52_labels),
        PITFALL(network_with_no_shared_labels),
        PITFALL(highest_rank),
        PITFALL(offsets_beyond_32_bits),
    };
    return RUN_TESTS(tests, argc, argv);
}

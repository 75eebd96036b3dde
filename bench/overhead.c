/* The fixed costs of the C interface: running a ready 4x4 plan, beside cblas_dgemm on the same
 * matrices, and planning a pairwise contraction that the library has never seen. */
#include <cblas.h>
#include <einloom.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SIDE = 4,
    ROUNDS = 7,
    RUNS = 200000,
    PLANS = 500
};

static void check(einloom_status status) {
    if (status != EINLOOM_OK) {
        fprintf(stderr, "%s: %s\n", einloom_status_name(status), einloom_last_error());
        exit(EXIT_FAILURE);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static einloom_tensor *view(double *data, int rank, const int64_t *shape) {
    einloom_tensor *tensor;
    check(einloom_tensor_view(data, EINLOOM_F64, rank, shape, NULL, &tensor));
    return tensor;
}

static void compare_with_blas(void) {
    double a[SIDE * SIDE], b[SIDE * SIDE], ours[SIDE * SIDE], theirs[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        a[i] = i + 1;
        b[i] = 3 * i - 7;
    }
    const int64_t shape[] = {SIDE, SIDE};
    einloom_tensor *operands[] = {view(a, 2, shape), view(b, 2, shape)};
    einloom_tensor *result = view(ours, 2, shape);
    einloom_plan *plan;
    check(einloom_plan_create("ik,kj->ij", 2, operands, result, NULL, &plan));

    double plan_seconds = INFINITY, blas_seconds = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < RUNS; i++)
            check(einloom_plan_run(plan, 2, operands, &result, NULL));
        double middle = now();
        for (int i = 0; i < RUNS; i++)
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, a, SIDE, b,
                        SIDE, 0, theirs, SIDE);
        blas_seconds = fmin(blas_seconds, (now() - middle) / RUNS);
        plan_seconds = fmin(plan_seconds, (middle - start) / RUNS);
    }
    for (int i = 0; i < SIDE * SIDE; i++) {
        if (ours[i] != theirs[i]) {
            fprintf(stderr, "element %d is %g, but cblas_dgemm gives %g\n", i, ours[i], theirs[i]);
            exit(EXIT_FAILURE);
        }
    }
    printf("ready 4x4 plan: %.1f ns, cblas_dgemm: %.1f ns, ratio %.2f\n", 1e9 * plan_seconds,
           1e9 * blas_seconds, plan_seconds / blas_seconds);
    einloom_plan_release(plan);
    einloom_tensor_release(result);
    einloom_tensor_release(operands[0]);
    einloom_tensor_release(operands[1]);
}

typedef struct {
    const char *subscripts;
    int rank; /* of both operands */
    int64_t extent;
} contraction;

/* The plan cache is emptied before each plan, outside the timing. */
static void time_planning(contraction example) {
    int64_t shape[EINLOOM_MAX_RANK];
    for (int axis = 0; axis < example.rank; axis++)
        shape[axis] = example.extent;
    einloom_tensor *operand = view(NULL, example.rank, shape);
    einloom_tensor *operands[] = {operand, operand};
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double total = 0;
        for (int i = 0; i < PLANS; i++) {
            einloom_release_memory();
            einloom_plan *plan;
            double start = now();
            check(einloom_plan_create(example.subscripts, 2, operands, NULL, NULL, &plan));
            total += now() - start;
            einloom_plan_release(plan);
        }
        best = fmin(best, total / PLANS);
    }
    printf("planning %s, extents %d: %.2f us\n", example.subscripts, (int)example.extent,
           1e6 * best);
    einloom_tensor_release(operand);
}

int main(void) {
    compare_with_blas();
    time_planning((contraction){"ik,kj->ij", 2, 4});
    time_planning((contraction){"ik,kj->ij", 2, 1000});
    time_planning((contraction){"aebf,dfce->abcd", 4, 40});
    time_planning((contraction){"dega,gfbc->abcdef", 4, 16});
    return EXIT_SUCCESS;
}

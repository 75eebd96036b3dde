/* Shorthand for tests of the public interface. What these functions return lives until exit. */
#ifndef TESTS_API_H
#define TESTS_API_H

#include "cases.h"
#include "random.h"
#include "target.h"

#include <einloom.h>

typedef struct {
    int rank;
    const int64_t *extents;
} shape;

#define INTEGERS(...) ((const int64_t[]){__VA_ARGS__})
#define LIST(...) ((einloom_list){COUNT_OF(INTEGERS(__VA_ARGS__)), INTEGERS(__VA_ARGS__)})
#define SHAPE(...) ((shape){COUNT_OF(INTEGERS(__VA_ARGS__)), INTEGERS(__VA_ARGS__)})
#define SCALAR ((shape){0, NULL})
/* In C order. A complex element takes two. */
#define VALUES(...)                                               \
    COUNT_OF(((const double[]){__VA_ARGS__})), (const double[]) { \
        __VA_ARGS__                                               \
    }

/* 1, 2, 3, ... and all ones, in f64. */
#define RAMP(...) ramp(EINLOOM_F64, SHAPE(__VA_ARGS__))
#define ONES(...) filled(EINLOOM_F64, SHAPE(__VA_ARGS__), 1)

einloom_tensor *keep(einloom_tensor *tensor);
einloom_tensor *filled(einloom_dtype dtype, shape of, double value);
einloom_tensor *ramp(einloom_dtype dtype, shape of);
einloom_tensor *listed(einloom_dtype dtype, shape of, int count, const double *values);
/* Random f64 values, whose sums depend on the order of adding. */
einloom_tensor *noise(shape of);
einloom_tensor *view(void *data, einloom_dtype dtype, shape of, const int64_t *strides);
/* A C-ordered f64 view of NULL, for planning. */
einloom_tensor *outline(shape of);

void require_shape(const einloom_tensor *tensor, shape expected);
void require_values(const einloom_tensor *tensor, int count, const double *values);
void require_all(const einloom_tensor *tensor, double value);
/* Of two dense tensors with the same shape and type. Safe on any thread. */
bool same_bits(const einloom_tensor *a, const einloom_tensor *b);

typedef struct {
    const char *subscripts;
    einloom_tensor *operands[7]; /* up to the first NULL */
    einloom_tensor *result;
    einloom_options options;
    einloom_run_options run;
} call;

#define CALL(...) (&(call){__VA_ARGS__})

int operand_count(const call *c);
/* The `try_` functions return the status, and the others require success. On a GPU runtime,
 * they mirror the call's tensors. */
einloom_status try_einsum(call *c);
einloom_tensor *einsum(call *c);
einloom_status try_plan(const call *c, einloom_plan **plan);
/* The caller releases the plan. */
einloom_plan *make_plan(const call *c);
einloom_status try_run(const einloom_plan *plan, call *c);
/* Valid until the next use. */
const char *explanation(const einloom_plan *plan);

enum {
    ALGORITHM_COUNT = 5
};

extern const int algorithms[ALGORITHM_COUNT];
bool is_forced(int algorithm);

/* A budget that makes patient timing try only a few candidates. */
#define LITTLE_PATIENCE 1e-4

#endif

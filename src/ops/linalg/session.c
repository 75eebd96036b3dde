/* The loop over a batch, LAPACK's limits and its workspace queries. */
#include "ops/linalg/session.h"

#include <limits.h>
#include <math.h>

/* Below this many multiply-adds, OpenBLAS's workers only spin against ours. */
#define THREADED_WORK 3e7

einloom_tensor *el_to_stack(el_scope *s, einloom_tensor *a) {
    return el_dense(s, el_swap(s, el_plain(s, a)));
}

bool el_fits_lapack(el_scope *s, int64_t rows, int64_t columns) {
    /* Blocked routines ask for up to 64 elements of workspace for each row and column. */
    double m = (double)rows, n = (double)columns;
    if (m * n <= INT_MAX && (m * n == 0 || 64 * (m + n) <= INT_MAX))
        return s->status == EINLOOM_OK;
    return EL_REFUSE(s, EINLOOM_ERROR_LIMIT,
                     "a matrix of %lld by %lld is too large for LAPACK's 32-bit integers",
                     (long long)rows, (long long)columns);
}

void el_session_start(el_session *c, el_scope *s, einloom_tensor *stack) {
    *c = (el_session){.scope = s, .stack = stack, .entry = -1};
    if (!stack || stack->layout.elements == 0 ||
        !el_fits_lapack(s, el_columns(stack), el_rows(stack)))
        return;
    c->dtype = stack->layout.dtype;
    c->is_complex = el_dtype_is_complex(c->dtype);
    c->m = (int)el_columns(stack);
    c->n = (int)el_rows(stack);
    c->k = c->m < c->n ? c->m : c->n;
    el_session_forget_work(c);
    bool is_large = (double)c->m * c->n * c->m >= THREADED_WORK &&
                    (double)c->m * c->n * c->n >= THREADED_WORK / 16;
    c->has_entered =
        el_check(s, el_lapack_enter(is_large ? einloom_runtime_threads(s->runtime) : 1));
}

bool el_session_next(el_session *c) {
    if (!c->has_entered)
        return false;
    if (c->scope->status == EINLOOM_OK && ++c->entry < el_batch_count(c->stack, 2))
        return true;
    el_lapack_leave();
    c->has_entered = false;
    return false;
}

void el_session_forget_work(el_session *c) {
    c->work = c->wish;
    c->work_size = -1;
}

void *el_session_room(el_session *c, einloom_dtype dtype, int64_t count) {
    if (count > INT_MAX)
        EL_REFUSE(
            c->scope, EINLOOM_ERROR_LIMIT,
            "the workspace for a matrix of %d by %d is too large for LAPACK's 32-bit integers",
            c->m, c->n);
    einloom_tensor *room = el_new(c->scope, dtype, NULL, 0, 1, &count);
    return room ? room->data : NULL;
}

void el_session_call(el_session *c, void (*routine)(el_session *c, void *arguments),
                     void *arguments) {
    if (c->scope->status == EINLOOM_OK && c->work_size < 0) {
        routine(c, arguments);
        /* A size that came back as a float may have been rounded down. */
        double wish = el_scalar_read(c->wish, c->dtype).real * (1 + el_epsilon(c->dtype));
        int64_t size = wish >= 1 ? (int64_t)ceil(wish) : INT64_MAX;
        c->work = el_session_room(c, c->dtype, size);
        c->work_size = c->work ? (int)size : -1;
    }
    if (c->scope->status == EINLOOM_OK)
        routine(c, arguments);
}

void *el_session_part(const el_session *c, const einloom_tensor *batch, int axes) {
    int64_t bytes = el_dtype_size(batch->layout.dtype);
    for (int axis = batch->layout.rank - axes; axis < batch->layout.rank; axis++)
        bytes *= batch->layout.shape[axis];
    return (char *)batch->data + c->entry * bytes;
}

void el_session_require(el_session *c, const char *fault) {
    if (c->info != 0)
        el_fail_entry(c->scope, c->stack, c->entry, fault);
}

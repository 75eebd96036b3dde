/* Small tensors and calls for tests. */
#include "api.h"

#include "array.h"
#include "base/dtype.h"
#include "mirror.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const int algorithms[ALGORITHM_COUNT] = {EINLOOM_ALGO_DEFAULT, EINLOOM_ALGO_GETT,
                                         EINLOOM_ALGO_TGETT, EINLOOM_ALGO_TTGT,
                                         EINLOOM_ALGO_DEFAULT_PATIENT};

bool is_forced(int algorithm) {
    return algorithm >= EINLOOM_ALGO_GETT && algorithm <= EINLOOM_ALGO_TTGT;
}

static einloom_tensor *kept[1 << 15];
static int kept_count;

/* Releasing them lets the leak checker see any reference that the library forgot. */
static void release_kept(void) {
    while (kept_count > 0) {
        einloom_tensor_release(kept[--kept_count]);
        kept[kept_count] = NULL;
    }
}

einloom_tensor *keep(einloom_tensor *tensor) {
    require(kept_count < COUNT_OF(kept));
    if (kept_count == 0)
        atexit(release_kept);
    kept[kept_count++] = tensor;
    return tensor;
}

static int64_t element_count(const einloom_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < einloom_tensor_rank(tensor); axis++)
        count *= einloom_tensor_shape(tensor)[axis];
    return count;
}

static einloom_tensor *create(einloom_dtype dtype, shape of) {
    einloom_tensor *tensor = NULL;
    require_ok(einloom_tensor_create(dtype, of.rank, of.extents, &tensor));
    return keep(tensor);
}

static void set(einloom_tensor *tensor, int64_t index, double real, double imag) {
    einloom_dtype dtype = einloom_tensor_dtype(tensor);
    number value = el_dtype_is_integer(dtype) ? number_from_integer((int64_t)real)
                                              : number_from_parts(real, imag);
    number_store(dtype, (char *)einloom_tensor_data(tensor) + index * el_dtype_size(dtype), value);
}

einloom_tensor *filled(einloom_dtype dtype, shape of, double value) {
    einloom_tensor *tensor = create(dtype, of);
    for (int64_t i = element_count(tensor) - 1; i >= 0; i--)
        set(tensor, i, value, 0);
    return tensor;
}

einloom_tensor *ramp(einloom_dtype dtype, shape of) {
    einloom_tensor *tensor = create(dtype, of);
    for (int64_t i = element_count(tensor) - 1; i >= 0; i--)
        set(tensor, i, (double)(i + 1), 0);
    return tensor;
}

einloom_tensor *listed(einloom_dtype dtype, shape of, int count, const double *values) {
    einloom_tensor *tensor = create(dtype, of);
    int parts = el_dtype_is_complex(dtype) ? 2 : 1;
    require(count == parts * element_count(tensor));
    for (int i = 0; i + parts <= count; i += parts)
        set(tensor, i / parts, values[i], parts == 2 ? values[i + 1] : 0);
    return tensor;
}

einloom_tensor *noise(shape of) {
    einloom_tensor *tensor = create(EINLOOM_F64, of);
    for (int64_t i = element_count(tensor) - 1; i >= 0; i--)
        set(tensor, i, random_real(-1, 1), 0);
    return tensor;
}

einloom_tensor *view(void *data, einloom_dtype dtype, shape of, const int64_t *strides) {
    einloom_tensor *tensor = NULL;
    require_ok(einloom_tensor_view(data, dtype, of.rank, of.extents, strides, &tensor));
    return keep(tensor);
}

einloom_tensor *outline(shape of) {
    return view(NULL, EINLOOM_F64, of, NULL);
}

void require_shape(const einloom_tensor *tensor, shape expected) {
    require(einloom_tensor_rank(tensor) == expected.rank);
    for (int axis = 0; axis < expected.rank; axis++)
        require(einloom_tensor_shape(tensor)[axis] == expected.extents[axis]);
}

static void require_part(int64_t index, long double actual, double expected) {
    if (actual != expected && !(isnan(actual) && isnan(expected)))
        fail_case("element %" PRId64 " has %.17Lg instead of %.17g", index, actual, expected);
}

void require_values(const einloom_tensor *tensor, int count, const double *values) {
    array actual = array_from_tensor(tensor);
    int parts = el_dtype_is_complex(actual.dtype) ? 2 : 1;
    require(count == parts * actual.count);
    for (int i = 0; i < count; i++) {
        number element = array_get(&actual, i / parts);
        require_part(i / parts, i % parts ? element.imag : element.real, values[i]);
    }
    array_destroy(&actual);
}

void require_all(const einloom_tensor *tensor, double value) {
    array actual = array_from_tensor(tensor);
    require(actual.count > 0);
    for (int64_t i = 0; i < actual.count; i++) {
        number element = array_get(&actual, i);
        require_part(i, element.real, value);
        require_part(i, element.imag, 0);
    }
    array_destroy(&actual);
}

bool same_bits(const einloom_tensor *a, const einloom_tensor *b) {
    int64_t bytes = element_count(a) * el_dtype_size(einloom_tensor_dtype(a));
    return memcmp(einloom_tensor_data(a), einloom_tensor_data(b), (size_t)bytes) == 0;
}

int operand_count(const call *c) {
    int count = 0;
    while (c->operands[count])
        count++;
    return count;
}

static call mirror_call(mirror *copies, const call *c) {
    call moved = *c;
    if (!is_gpu(copies->runtime))
        return moved;
    const einloom_tensor *typed = c->result ? c->result : c->run.addend;
    einloom_dtype dtype = c->options.dtype;
    if (dtype == EINLOOM_DTYPE_DEFAULT && (typed || c->operands[0]))
        dtype = einloom_tensor_dtype(typed ? typed : c->operands[0]);
    for (int i = 0; i < operand_count(c); i++)
        mirror_add_tensor(copies, c->operands[i], false);
    mirror_add_tensor(copies, c->result, true);
    mirror_add_tensor(copies, c->run.addend, false);
    mirror_add_scalar(copies, c->run.alpha, dtype);
    mirror_add_scalar(copies, c->run.beta, dtype);
    mirror_add(copies, c->run.workspace, c->run.workspace_bytes, true);
    mirror_upload(copies);
    for (int i = 0; i < operand_count(c); i++)
        moved.operands[i] = mirror_tensor(copies, c->operands[i]);
    moved.result = mirror_tensor(copies, c->result);
    moved.run.addend = mirror_tensor(copies, c->run.addend);
    moved.run.alpha = mirror_scalar(copies, c->run.alpha);
    moved.run.beta = mirror_scalar(copies, c->run.beta);
    moved.run.workspace = mirror_pointer(copies, c->run.workspace);
    return moved;
}

/* By the plan, if there is one. */
static einloom_status run_call(const einloom_plan *plan, call *c) {
    mirror copies = {c->options.runtime};
    call moved = mirror_call(&copies, c);
    einloom_status status =
        plan ? einloom_plan_run(plan, operand_count(c), moved.operands, &moved.result, &moved.run)
             : einloom_einsum(c->subscripts, operand_count(c), moved.operands, &moved.result,
                              &c->options, &moved.run);
    mirror_end(&copies, c->result ? NULL : &moved.result);
    c->result = c->result ? c->result : moved.result;
    return status;
}

einloom_status try_einsum(call *c) {
    return run_call(NULL, c);
}

einloom_tensor *einsum(call *c) {
    bool is_new = !c->result;
    size_t mark = note("subscripts %s\n", c->subscripts ? c->subscripts : "given as integers");
    require_ok(try_einsum(c));
    truncate_notes(mark);
    return is_new ? keep(c->result) : c->result;
}

einloom_status try_plan(const call *c, einloom_plan **plan) {
    mirror copies = {c->options.runtime};
    call moved = mirror_call(&copies, c);
    einloom_status status = einloom_plan_create(c->subscripts, operand_count(c), moved.operands,
                                                moved.result, &c->options, plan);
    mirror_end(&copies, NULL);
    return status;
}

einloom_plan *make_plan(const call *c) {
    einloom_plan *plan = NULL;
    require_ok(try_plan(c, &plan));
    return plan;
}

einloom_status try_run(const einloom_plan *plan, call *c) {
    return run_call(plan, c);
}

const char *explanation(const einloom_plan *plan) {
    static char text[1 << 14];
    require(einloom_plan_explain(plan, text, sizeof text) < (int64_t)sizeof text);
    return text;
}

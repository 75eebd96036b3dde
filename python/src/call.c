/* One call into the library: its operands as tensors, its scale factors, and its result. */
#include "call.h"

#include "arrays.h"
#include "errors.h"

void el_py_call_begin(el_py_call *call) {
    call->descr = NULL;
    call->staging = NULL;
    call->tensor_count = 0;
    call->result = NULL;
    call->has_exponent = false;
    el_py_arena_init(&call->arena);
}

bool el_py_can_write(PyObject *out, einloom_dtype dtype) {
    return !out || (el_py_readable_type(out) == dtype && PyArray_ISWRITEABLE((PyArrayObject *)out));
}

void el_py_call_use(el_py_call *call, el_py_operands arrays, PyObject *out, PyArray_Descr *descr) {
    call->arrays = arrays;
    call->out = out;
    call->descr = (PyArray_Descr *)Py_NewRef(descr);
}

bool el_py_call_adopt(el_py_call *call, PyObject *staging) {
    call->staging = Py_NewRef(staging);
    PyObject *prepared = PyObject_GetAttrString(staging, "prepared");
    PyObject *arrays, *out;
    PyArray_Descr *descr;
    bool ok = prepared && PyArg_ParseTuple(prepared, "O!OO!", &PyTuple_Type, &arrays, &out,
                                           &PyArrayDescr_Type, &descr);
    if (ok)
        el_py_call_use(
            call, (el_py_operands){PySequence_Fast_ITEMS(arrays), (int)PyTuple_GET_SIZE(arrays)},
            out == Py_None ? NULL : out, descr);
    Py_XDECREF(prepared);
    return ok;
}

PyObject *el_py_operand_tuple(el_py_operands operands) {
    PyObject *tuple = PyTuple_New(operands.count);
    for (int i = 0; tuple && i < operands.count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(operands.items[i]));
    return tuple;
}

bool el_py_call_stage(el_py_call *call, el_py_operands operands, const el_py_keywords *keywords,
                      PyObject *expected) {
    PyObject *stage = el_py_import("einloom._staging", "stage");
    if (!stage)
        return false;
    PyObject *const *given = keywords->value;
    PyObject *staging = PyObject_CallFunction(
        stage, "NOOOOO", el_py_operand_tuple(operands), el_py_or_none(given[EL_PY_OUT]),
        el_py_or_none(given[EL_PY_DTYPE]), el_py_or_none(given[EL_PY_CASTING]),
        el_py_or_none(given[EL_PY_BETA]), el_py_or_none(expected));
    bool ok = staging && el_py_call_adopt(call, staging);
    Py_XDECREF(staging);
    Py_DECREF(stage);
    return ok;
}

bool el_py_call_bind(el_py_call *call, PyObject *alpha, PyObject *beta) {
    if (!el_py_read_scalar(alpha, (el_py_factor){"alpha", 1}, call->descr, &call->alpha) ||
        !el_py_read_scalar(beta, (el_py_factor){"beta", 0}, call->descr, &call->beta))
        return false;
    if (call->beta.pointer && !call->out)
        return el_py_fail(PyExc_ValueError, "beta is %R, but there is no out for it to scale",
                          beta);
    call->tensors = el_py_arena_take(&call->arena, call->arrays.count, sizeof *call->tensors);
    if (!call->tensors)
        return false;
    for (int i = 0; i < call->arrays.count; i++, call->tensor_count++)
        if (!el_py_view_array(call->arrays.items[i], &call->tensors[i]))
            return false;
    return !call->out || el_py_view_array(call->out, &call->result);
}

double el_py_work_bound(einloom_tensor *const *tensors, int count) {
    double work = 1;
    for (int i = 0; i < count; i++) {
        const int64_t *shape = einloom_tensor_shape(tensors[i]);
        /* An empty sum still fills its result, so an extent of 0 counts as 1. */
        for (int axis = einloom_tensor_rank(tensors[i]) - 1; axis >= 0; axis--)
            work *= (double)Py_MAX(shape[axis], 1);
    }
    /* One operand can fill a far larger result, as in "i->ii". */
    return count == 1 ? work * work : work;
}

bool el_py_attach(PyThreadState *thread, einloom_status status) {
    if (thread)
        PyEval_RestoreThread(thread);
    return el_py_check(status);
}

static PyObject *result_array(const el_py_call *call) {
    if (call->out)
        return Py_NewRef(call->out);
    PyArrayObject *first = call->arrays.count > 0 ? (PyArrayObject *)call->arrays.items[0] : NULL;
    if (first && einloom_tensor_data(call->result) == PyArray_DATA(first))
        return el_py_wrap_view(call->result, first);
    return el_py_wrap_storage(call->result, call->descr);
}

static PyObject *result_value(const el_py_call *call) {
    if (!call->staging && !call->out && einloom_tensor_rank(call->result) == 0)
        return PyArray_Scalar(einloom_tensor_data(call->result), call->descr, NULL);
    PyObject *array = result_array(call);
    return call->staging && array ? PyObject_CallMethod(call->staging, "finish", "N", array)
                                  : array;
}

PyObject *el_py_call_end(el_py_call *call, bool ok) {
    PyObject *value = ok ? result_value(call) : NULL;
    if (value && call->has_exponent)
        value = Py_BuildValue("(NL)", value, (long long)call->exponent);
    einloom_tensor_release(call->result);
    while (call->tensor_count > 0)
        einloom_tensor_release(call->tensors[--call->tensor_count]);
    Py_XDECREF(call->descr);
    Py_XDECREF(call->staging);
    el_py_arena_free(&call->arena);
    return value;
}

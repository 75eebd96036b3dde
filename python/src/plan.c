/* einloom.plan and its Plan objects, which never change once made. A call with the planned strides
 * runs the library's plan; other strides go to einloom_einsum, with the same path and options. */
#include "arrays.h"
#include "errors.h"
#include "request.h"

#include <stddef.h>

typedef struct {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    einloom_plan *handle;
    el_py_request request;
    einloom_tensor **layouts; /* of the operands, as the library reads them */
    int layout_count;
    double work;
    PyObject *subscripts; /* keeps request.subscripts alive */
    PyObject *signature;  /* a _staging.Signature, from which the fields below are borrowed */
    PyObject *operand_types, *result_type, *casting;
    PyArray_Descr *work_type;
    int direct; /* whether the planned types need no conversion */
} plan_object;

static PyTypeObject plan_type;

static bool can_run_directly(const plan_object *plan, el_py_operands operands, PyObject *out) {
    for (int i = 0; i < operands.count; i++)
        if (el_py_readable_type(operands.items[i]) != einloom_tensor_dtype(plan->layouts[i]))
            return false;
    return plan->direct && el_py_can_write(out, plan->request.options.dtype);
}

static PyObject *shape_tuple(const einloom_tensor *tensor) {
    return el_py_integer_tuple(einloom_tensor_shape(tensor), einloom_tensor_rank(tensor));
}

static bool refuse_shape(int position, const einloom_tensor *given, const einloom_tensor *planned) {
    PyObject *shape = shape_tuple(given), *planned_shape = shape_tuple(planned);
    if (shape && planned_shape)
        PyErr_Format(PyExc_ValueError, "operand %d has shape %R, but the plan was made for %R",
                     position, shape, planned_shape);
    Py_XDECREF(shape);
    Py_XDECREF(planned_shape);
    return false;
}

static bool check_layouts(const plan_object *plan, const el_py_call *call, bool *as_planned) {
    *as_planned = !call->out || PyArray_IS_C_CONTIGUOUS((PyArrayObject *)call->out);
    for (int i = 0; i < plan->layout_count; i++) {
        const einloom_tensor *given = call->tensors[i], *planned = plan->layouts[i];
        int rank = einloom_tensor_rank(planned);
        if (einloom_tensor_rank(given) != rank ||
            !PyArray_CompareLists(einloom_tensor_shape(given), einloom_tensor_shape(planned), rank))
            return refuse_shape(i, given, planned);
        *as_planned &= PyArray_CompareLists(einloom_tensor_strides(given),
                                            einloom_tensor_strides(planned), rank);
    }
    return true;
}

static bool run(const plan_object *plan, el_py_operands operands, el_py_keywords *keywords,
                el_py_call *call) {
    PyObject **given = keywords->value;
    given[EL_PY_DTYPE] = plan->result_type;
    given[EL_PY_CASTING] = plan->casting;
    if (can_run_directly(plan, operands, given[EL_PY_OUT]))
        el_py_call_use(call, operands, given[EL_PY_OUT], plan->work_type);
    else if (!el_py_call_stage(call, operands, keywords, plan->operand_types))
        return false;
    bool as_planned;
    if (!el_py_call_bind(call, given[EL_PY_ALPHA], given[EL_PY_BETA]) ||
        !check_layouts(plan, call, &as_planned))
        return false;
    if (!as_planned)
        return el_py_request_run(&plan->request, call);
    einloom_run_options options = {.alpha = call->alpha.pointer, .beta = call->beta.pointer};
    PyThreadState *thread = el_py_detach(plan->work);
    return el_py_attach(thread, einloom_plan_run(plan->handle, call->tensor_count, call->tensors,
                                                 &call->result, &options));
}

static PyObject *plan_call(PyObject *self, PyObject *const *arguments, size_t flagged_count,
                           PyObject *names) {
    const plan_object *plan = (plan_object *)self;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    el_py_keywords keywords;
    if (!el_py_read_keywords("a plan's call", EL_PY_RUN_KEYWORDS, names, arguments + count,
                             &keywords))
        return NULL;
    if (count != plan->layout_count)
        return PyErr_Format(PyExc_ValueError, "the plan was made for %d operands, but got %zd",
                            plan->layout_count, count);
    el_py_call call;
    el_py_call_begin(&call);
    bool ok = run(plan, (el_py_operands){arguments, (int)count}, &keywords, &call);
    return el_py_call_end(&call, ok);
}

/* `layout` is a readable array, or the pair (shape, readable type) for C order. */
static bool read_layout(PyObject *layout, einloom_tensor **tensor) {
    if (PyArray_Check(layout))
        return el_py_view_array(layout, tensor);
    PyObject *extents;
    PyArray_Descr *descr;
    einloom_list shape;
    el_py_arena arena;
    el_py_arena_init(&arena);
    bool ok = PyArg_ParseTuple(layout, "OO!", &extents, &PyArrayDescr_Type, &descr) &&
              el_py_read_indices(extents, "a shape", &arena, &shape) &&
              el_py_check(einloom_tensor_view(NULL, el_py_element_type(descr),
                                              (int)Py_MIN(shape.count, INT_MAX), shape.values, NULL,
                                              tensor));
    el_py_arena_free(&arena);
    return ok;
}

/* The tensors outlive the arrays that they came from, and their memory is never touched. */
static bool read_layouts(plan_object *plan, PyObject *layouts) {
    int count = plan->request.operands.count;
    plan->layouts = el_py_arena_take(&plan->request.arena, count, sizeof *plan->layouts);
    for (int i = 0; plan->layouts && i < count; i++, plan->layout_count++)
        if (!read_layout(PyList_GET_ITEM(layouts, i), &plan->layouts[i]))
            return false;
    return plan->layouts != NULL;
}

static bool describe_operands(plan_object *plan, PyObject *const *given) {
    PyObject *describe = el_py_import("einloom._staging", "describe");
    if (!describe)
        return false;
    PyObject *description = PyObject_CallFunction(
        describe, "NOO", el_py_operand_tuple(plan->request.operands),
        el_py_or_none(given[EL_PY_DTYPE]), el_py_or_none(given[EL_PY_CASTING]));
    Py_DECREF(describe);
    if (!description)
        return false;
    plan->signature = Py_NewRef(PyTuple_GET_ITEM(description, 0));
    bool ok =
        PyArg_ParseTuple(plan->signature, "OOOO!p", &plan->operand_types, &plan->result_type,
                         &plan->casting, &PyArrayDescr_Type, &plan->work_type, &plan->direct) &&
        read_layouts(plan, PyTuple_GET_ITEM(description, 1));
    Py_DECREF(description);
    return ok;
}

static bool build(plan_object *plan) {
    einloom_options *options = &plan->request.options;
    if (options->order == EINLOOM_ORDER_FORTRAN)
        return el_py_fail(PyExc_ValueError, "a plan's new results are C-ordered; for order 'F', "
                                            "call it with a Fortran-ordered out");
    options->order = EINLOOM_ORDER_C;
    options->dtype = el_py_element_type(plan->work_type);
    PyThreadState *thread = el_py_detach(
        plan->layout_count > 2 || options->algo == EINLOOM_ALGO_DEFAULT_PATIENT ? INFINITY : 0);
    if (!el_py_attach(thread, einloom_plan_create(plan->request.subscripts, plan->layout_count,
                                                  plan->layouts, NULL, options, &plan->handle)))
        return false;
    options->path = einloom_plan_path(plan->handle, &options->path_length);
    /* Flops say nothing about transpositions, diagonals and empty sums. */
    plan->work = plan->layout_count == 1 || einloom_plan_flops(plan->handle) == 0
                     ? el_py_work_bound(plan->layouts, plan->layout_count)
                     : einloom_plan_flops(plan->handle);
    return true;
}

static PyObject *create_plan(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                             Py_ssize_t count, PyObject *names) {
    el_py_keywords keywords;
    if (!el_py_read_keywords("plan()", EL_PY_ALL_KEYWORDS & ~EL_PY_RUN_KEYWORDS, names,
                             arguments + count, &keywords))
        return NULL;
    plan_object *plan = (plan_object *)PyType_GenericAlloc(&plan_type, 0);
    if (!plan)
        return NULL;
    plan->vectorcall = plan_call;
    if (!el_py_request_read(&plan->request, arguments, count, &keywords) ||
        !describe_operands(plan, keywords.value) || !build(plan))
        Py_CLEAR(plan);
    else if (plan->request.subscripts)
        plan->subscripts = Py_NewRef(arguments[0]);
    return (PyObject *)plan;
}

static void plan_dealloc(PyObject *self) {
    plan_object *plan = (plan_object *)self;
    einloom_plan_release(plan->handle);
    for (int i = 0; i < plan->layout_count; i++)
        einloom_tensor_release(plan->layouts[i]);
    el_py_request_free(&plan->request);
    Py_XDECREF(plan->subscripts);
    Py_XDECREF(plan->signature);
    PyObject_Free(self);
}

static const einloom_plan *handle_of(PyObject *self) {
    return ((plan_object *)self)->handle;
}

static PyObject *plan_explain(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    int64_t length = einloom_plan_explain(handle_of(self), NULL, 0);
    char *text = PyMem_Malloc((size_t)length + 1);
    if (!text)
        return PyErr_NoMemory();
    einloom_plan_explain(handle_of(self), text, length + 1);
    PyObject *explanation = PyUnicode_DecodeUTF8(text, length, "replace");
    PyMem_Free(text);
    return explanation;
}

static PyObject *plan_workspace_bytes(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(einloom_plan_workspace_bytes(handle_of(self)));
}

static PyObject *plan_flops(PyObject *self, void *Py_UNUSED(closure)) {
    return PyFloat_FromDouble(einloom_plan_flops(handle_of(self)));
}

static PyObject *plan_path(PyObject *self, void *Py_UNUSED(closure)) {
    int64_t length;
    const einloom_list *steps = einloom_plan_path(handle_of(self), &length);
    PyObject *path = PyList_New(length);
    for (int64_t i = 0; path && i < length; i++) {
        PyObject *step = el_py_integer_tuple(steps[i].values, steps[i].count);
        if (step)
            PyList_SET_ITEM(path, i, step);
        else
            Py_CLEAR(path);
    }
    return path;
}

static PyMethodDef methods[] = {
    {"explain", plan_explain, METH_NOARGS,
     "explain($self, /)\n--\n\n"
     "Each step's expression, algorithm, kernel, flops, bytes, workspace and predicted time."},
    {0},
};

static PyGetSetDef properties[] = {
    {"workspace_bytes", plan_workspace_bytes, NULL, "The scratch memory of one run.", NULL},
    {"flops", plan_flops, NULL, "Real floating-point operations in one run.", NULL},
    {"path", plan_path, NULL, "The order of contraction, in the form that optimize takes.", NULL},
    {0},
};

static PyTypeObject plan_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "einloom.Plan",
    .tp_doc = "An expression worked out by einloom.plan(), which any number of threads may call:\n"
              "plan(*operands, out=None, alpha=1, beta=0).",
    .tp_basicsize = sizeof(plan_object),
    .tp_dealloc = plan_dealloc,
    .tp_vectorcall_offset = offsetof(plan_object, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_methods = methods,
    .tp_getset = properties,
};

static PyMethodDef functions[] = {
    {"plan", EL_PY_FUNCTION(create_plan), METH_FASTCALL | METH_KEYWORDS,
     "plan(subscripts, /, *operands, dtype=None, order='C', casting='safe', optimize=True, "
     "conj=(), algo='default', memory_limit=None, runtime=None)\n"
     "--\n\n"
     "Work out an einsum once, to run it many times on operands of the same shapes and types.\n\n"
     "An operand is an array, whose values aren't read, or a shape, whose type is dtype."},
    {0},
};

bool el_py_init_plan(PyObject *module) {
    return PyModule_AddType(module, &plan_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}

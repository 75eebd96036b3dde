/* DLPack's capsules. A consumer renames one, and from then on calls the deleter itself. */
#include "errors.h"
#include "runtime.h"
#include "tensor.h"

static const char *const FRESH[] = {"dltensor", "dltensor_versioned"};
static const char *const USED[] = {"used_dltensor", "used_dltensor_versioned"};

/* How DLManagedTensorVersioned begins. */
typedef struct {
    uint32_t version[2];
    void *context;
    void (*deleter)(void *self);
    uint64_t flags;
} versioned_head;

enum {
    IS_COPIED = 2
};

static void delete_if_unused(PyObject *capsule) {
    for (int is_versioned = 0; is_versioned < 2; is_versioned++) {
        if (PyCapsule_IsValid(capsule, FRESH[is_versioned]))
            einloom_dlpack_delete(PyCapsule_GetPointer(capsule, FRESH[is_versioned]), is_versioned);
    }
}

static PyObject *to_capsule(PyObject *Py_UNUSED(module), PyObject *arguments) {
    el_py_tensor *tensor;
    PyObject *given;
    int is_versioned, is_copy;
    if (!PyArg_ParseTuple(arguments, "O!pOp", &el_py_tensor_type, &tensor, &is_versioned, &given,
                          &is_copy))
        return NULL;
    void *stream = given == Py_None ? NULL : PyLong_AsVoidPtr(given), *managed;
    if (PyErr_Occurred())
        return NULL;
    einloom_status status = einloom_tensor_to_dlpack(tensor->handle, is_versioned,
                                                     given == Py_None ? NULL : &stream, &managed);
    if (status == EINLOOM_ERROR_ARGUMENT)
        return PyErr_Format(PyExc_BufferError, "%s", einloom_last_error());
    if (!el_py_check(status))
        return NULL;
    if (is_versioned && is_copy)
        ((versioned_head *)managed)->flags |= IS_COPIED;
    PyObject *capsule = PyCapsule_New(managed, FRESH[is_versioned], delete_if_unused);
    if (!capsule)
        einloom_dlpack_delete(managed, is_versioned);
    return capsule;
}

static PyObject *from_capsule(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *given, *runtime, *made = NULL;
    einloom_runtime *handle;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &given))
        return NULL;
    int is_versioned = PyCapsule_IsValid(capsule, FRESH[1]);
    if (!is_versioned && !PyCapsule_IsValid(capsule, FRESH[0]))
        return PyErr_Format(PyExc_TypeError, "__dlpack__ gave %R, not an unused capsule", capsule);
    if (!el_py_select_runtime(given, &runtime, &handle))
        return NULL;
    einloom_tensor *tensor;
    if (el_py_check(einloom_tensor_from_dlpack(PyCapsule_GetPointer(capsule, FRESH[is_versioned]),
                                               is_versioned, handle, &tensor))) {
        PyCapsule_SetName(capsule, USED[is_versioned]);
        made = el_py_wrap_tensor(tensor, runtime);
        einloom_tensor_release(tensor);
    }
    Py_DECREF(runtime);
    return made;
}

static PyObject *dlpack_device(PyObject *Py_UNUSED(module), PyObject *given) {
    PyObject *runtime;
    einloom_runtime *handle;
    if (!el_py_select_runtime(given, &runtime, &handle))
        return NULL;
    PyObject *device =
        Py_BuildValue("(ii)", einloom_dlpack_device_type(einloom_runtime_get_kind(handle)),
                      einloom_runtime_device(handle));
    Py_DECREF(runtime);
    return device;
}

static PyMethodDef functions[] = {
    {"to_capsule", to_capsule, METH_VARARGS,
     "to_capsule(tensor, versioned, stream, copied, /)\n--\n\n"},
    {"from_capsule", from_capsule, METH_VARARGS, "from_capsule(capsule, runtime, /)\n--\n\n"},
    {"dlpack_device", dlpack_device, METH_O, "dlpack_device(runtime, /)\n--\n\n"},
    {0},
};

bool el_py_init_dlpack(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0;
}

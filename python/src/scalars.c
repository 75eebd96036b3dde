/* Python numbers as the scale factors of a call. */
#include "scalars.h"

#include "arrays.h"
#include "errors.h"
#include "tensor.h"

/* Wraps, as integer arithmetic does. */
static bool store_integer(PyObject *number, double real, PyArray_Descr *descr,
                          el_py_scalar *scalar) {
    bool is_integer = PyLong_Check(number) || PyArray_IsScalar(number, Integer) ||
                      (PyArray_Check(number) && PyArray_ISINTEGER((PyArrayObject *)number));
    PyObject *exact = is_integer ? PyNumber_Index(number) : PyLong_FromDouble(real);
    if (!exact)
        return false;
    uint64_t bits = PyLong_AsUnsignedLongLongMask(exact);
    Py_DECREF(exact);
    if (el_py_element_type(descr) == EINLOOM_I32)
        scalar->value.word = (uint32_t)bits;
    else
        scalar->value.long_word = bits;
    return true;
}

/* A factor such as 1e-7 is an ordinary one, yet float16 can't come near it. */
static bool store_half(PyObject *given, double real, const char *name, PyArray_Descr *descr,
                       el_py_scalar *scalar) {
    double size = fabs(real);
    bool too_small = size < 0x1p-14 && fmod(size, 0x1p-24) != 0;
    if (el_py_element_type(descr) == EINLOOM_F16 && isfinite(real) && (too_small || size > 65504))
        return el_py_fail(PyExc_ValueError,
                          "%s is %R, outside the range of the result's float16; pass dtype=float32",
                          name, given);
    PyObject *number = PyFloat_FromDouble(real);
    bool ok = number && PyArray_Pack(descr, &scalar->value, number) == 0;
    Py_XDECREF(number);
    return ok;
}

bool el_py_read_scalar(PyObject *number, el_py_factor factor, PyArray_Descr *descr,
                       el_py_scalar *scalar) {
    scalar->pointer = NULL;
    if (!number)
        return true;
    Py_complex z = PyComplex_AsCComplex(number);
    if (z.real == -1 && PyErr_Occurred())
        return PyErr_ExceptionMatches(PyExc_TypeError) && !el_py_is_tensor(number) &&
               el_py_fail(PyExc_TypeError, "%s must be a number, not %s", factor.name,
                          Py_TYPE(number)->tp_name);
    if (z.real == factor.neutral && z.imag == 0)
        return true;
    if (z.imag != 0 && !PyDataType_ISCOMPLEX(descr))
        return el_py_fail(PyExc_TypeError, "%s is %R, but the result is real; pass a complex dtype",
                          factor.name, number);
    scalar->pointer = &scalar->value;
    switch (el_py_element_type(descr)) {
    case EINLOOM_F32:
    case EINLOOM_C64:
        scalar->value.single[0] = (float)z.real;
        scalar->value.single[1] = (float)z.imag;
        return true;
    case EINLOOM_F64:
    case EINLOOM_C128:
        scalar->value.pair[0] = z.real;
        scalar->value.pair[1] = z.imag;
        return true;
    case EINLOOM_I32:
    case EINLOOM_I64:
        if (!isfinite(z.real) || z.real != floor(z.real))
            return el_py_fail(
                PyExc_TypeError,
                "%s is %R, but the result holds integers; pass a floating-point dtype", factor.name,
                number);
        return store_integer(number, z.real, descr, scalar);
    default:
        return store_half(number, z.real, factor.name, descr, scalar);
    }
}

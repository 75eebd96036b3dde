/* What einsum and plan have in common: the expression in either notation, and the options. */
#ifndef EL_PY_REQUEST_H
#define EL_PY_REQUEST_H

#include "call.h"

/* `subscripts` and `operands` are borrowed from the arguments; `options` points into the arena. */
typedef struct {
    const char *subscripts; /* NULL with integer labels */
    el_py_operands operands;
    einloom_options options;
    PyObject *runtime; /* keeps options.runtime alive */
    el_py_arena arena;
} el_py_request;

/* Leaves options.dtype to the caller. The request needs freeing even if this fails. */
bool el_py_request_read(el_py_request *request, PyObject *const *arguments, Py_ssize_t count,
                        const el_py_keywords *keywords);
void el_py_request_free(el_py_request *request);

/* Evaluates the request on the tensors of a bound call. */
bool el_py_request_run(const el_py_request *request, el_py_call *call);

#endif

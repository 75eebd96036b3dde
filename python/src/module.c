/* The entry point of einloom._core. */
#define EL_PY_IMPORTS_NUMPY
#include "python_api.h"

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "einloom._core",
    .m_doc = "The compiled part of einloom.",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__core(void) {
    import_array();
    PyObject *module = PyModule_Create(&definition);
    if (module && el_py_init_arguments(module) && el_py_init_arrays(module) &&
        el_py_init_cache(module) && el_py_init_einsum(module) && el_py_init_plan(module) &&
        el_py_init_primitives(module) && el_py_init_runtime(module) && el_py_init_layouts(module) &&
        el_py_init_tree(module) &&
        PyModule_AddStringConstant(module, "__version__", einloom_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}

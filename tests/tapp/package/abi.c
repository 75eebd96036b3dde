/* TAPP's binary interface, in plain C types. It compiles only against a tapp.h that agrees. */
#include <tapp.h>

#define SAME_TYPE(value, type) _Static_assert(_Generic(value, type : 1, default : 0), #value)
#define FUNCTION(name, result, ...) SAME_TYPE(&(name), __typeof__(result(*)(__VA_ARGS__)))
#define VALUE(name, value) _Static_assert((name) == (value), #name)

FUNCTION(TAPP_check_success, bool, int);
FUNCTION(TAPP_explain_error, size_t, int, size_t, char *);
FUNCTION(TAPP_create_handle, int, intptr_t *);
FUNCTION(TAPP_destroy_handle, int, intptr_t);
FUNCTION(TAPP_create_executor, int, intptr_t *);
FUNCTION(TAPP_destroy_executor, int, intptr_t);
FUNCTION(TAPP_destroy_status, int, intptr_t);
FUNCTION(TAPP_attr_set, int, intptr_t, int, void *);
FUNCTION(TAPP_attr_get, int, intptr_t, int, void **);
FUNCTION(TAPP_attr_clear, int, intptr_t, int);
FUNCTION(TAPP_create_tensor_info, int, intptr_t *, int, int, const int64_t *, const int64_t *);
FUNCTION(TAPP_destroy_tensor_info, int, intptr_t);
FUNCTION(TAPP_get_nmodes, int, intptr_t);
FUNCTION(TAPP_set_nmodes, int, intptr_t, int);
FUNCTION(TAPP_get_extents, void, intptr_t, int64_t *);
FUNCTION(TAPP_set_extents, int, intptr_t, const int64_t *);
FUNCTION(TAPP_get_strides, void, intptr_t, int64_t *);
FUNCTION(TAPP_set_strides, int, intptr_t, const int64_t *);
FUNCTION(TAPP_create_tensor_product, int, intptr_t *, intptr_t, int, intptr_t, const int64_t *, int,
         intptr_t, const int64_t *, int, intptr_t, const int64_t *, int, intptr_t, const int64_t *,
         int);
FUNCTION(TAPP_destroy_tensor_product, int, intptr_t);
FUNCTION(TAPP_execute_product, int, intptr_t, intptr_t, intptr_t *, const void *, const void *,
         const void *, const void *, const void *, void *);
FUNCTION(TAPP_execute_batched_product, int, intptr_t, intptr_t, intptr_t *, int, const void *,
         const void **, const void **, const void *, const void **, void **);

VALUE(TAPP_F32, 0);
VALUE(TAPP_F64, 1);
VALUE(TAPP_C32, 2);
VALUE(TAPP_C64, 3);
VALUE(TAPP_F16, 4);
VALUE(TAPP_BF16, 5);
VALUE(TAPP_FLOAT, 0);
VALUE(TAPP_DOUBLE, 1);
VALUE(TAPP_SCOMPLEX, 2);
VALUE(TAPP_DCOMPLEX, 3);
VALUE(TAPP_DEFAULT_PREC + 1, 0);
VALUE(TAPP_F32F32_ACCUM_F32, 0);
VALUE(TAPP_F64F64_ACCUM_F64, 1);
VALUE(TAPP_F16F16_ACCUM_F16, 4);
VALUE(TAPP_F16F16_ACCUM_F32, 5);
VALUE(TAPP_BF16BF16_ACCUM_F32, 6);
VALUE(TAPP_IDENTITY, 0);
VALUE(TAPP_CONJUGATE, 1);
SAME_TYPE(TAPP_IN_PLACE, void *);

/* The types of a call. Promotion is over all operands at once, so no order can change it. */
#include "plan/call.h"

#include "base/error.h"

static bool gives_real(einloom_unary_op function) {
    return function == EINLOOM_OP_REAL || function == EINLOOM_OP_IMAG || function == EINLOOM_OP_ABS;
}

/* The type that an operand contributes to the result. */
static inline einloom_dtype value_type(const el_call *call, int operand) {
    einloom_dtype dtype = call->operands[operand]->layout.dtype;
    return call->terms && gives_real(call->terms[operand].function) ? el_dtype_real(dtype) : dtype;
}

static einloom_status check_conversions(const el_call *call, einloom_dtype result) {
    if (call->result && call->result->layout.dtype != result)
        return EL_FAIL(EINLOOM_ERROR_TYPE, "the result is %s, but the dtype option is %s",
                       el_dtype_name(call->result->layout.dtype), el_dtype_name(result));
    for (int i = 0; i < call->operand_count; i++) {
        einloom_dtype dtype = value_type(call, i);
        if ((el_dtype_is_complex(dtype) && !el_dtype_is_complex(result)) ||
            (el_dtype_is_integer(result) && !el_dtype_is_integer(dtype)))
            return EL_FAIL(EINLOOM_ERROR_TYPE, "operand %d is %s, which can't be converted to %s",
                           i, el_dtype_name(call->operands[i]->layout.dtype),
                           el_dtype_name(result));
    }
    return EINLOOM_OK;
}

static einloom_status find_result_type(const el_call *call, einloom_dtype *result) {
    *result = call->options->dtype;
    if (*result != EINLOOM_DTYPE_DEFAULT)
        return check_conversions(call, *result);
    einloom_dtype promoted = value_type(call, 0);
    for (int i = 1; i < call->operand_count; i++) {
        if (value_type(call, i) != promoted)
            promoted = el_dtype_promote(promoted, value_type(call, i));
    }
    *result = call->result ? call->result->layout.dtype : promoted;
    if (*result != promoted && el_dtype_promote(*result, promoted) != *result)
        return EL_FAIL(EINLOOM_ERROR_TYPE,
                       "the result is %s, which can't hold the operands' type %s; set the dtype "
                       "option to convert them",
                       el_dtype_name(*result), el_dtype_name(promoted));
    return EINLOOM_OK;
}

static einloom_status check_binary(einloom_binary_op op, einloom_dtype compute) {
    if ((op == EINLOOM_OP_MAX || op == EINLOOM_OP_MIN) && el_dtype_is_complex(compute))
        return EL_FAIL(EINLOOM_ERROR_TYPE, "max and min don't apply to the complex type %s",
                       el_dtype_name(compute));
    if (op == EINLOOM_OP_DIVIDE && el_dtype_is_integer(compute))
        return EL_FAIL(EINLOOM_ERROR_TYPE, "division doesn't apply to the integer type %s",
                       el_dtype_name(compute));
    return EINLOOM_OK;
}

static const char *const function_names[] = {
    "identity", "conjugate", "real",       "imag",     "negate", "abs",  "relu",  "floor",
    "ceil",     "sqrt",      "reciprocal", "exp",      "log",    "sin",  "cos",   "tan",
    "asin",     "acos",      "atan",       "sinh",     "cosh",   "tanh", "asinh", "acosh",
    "atanh",    "sigmoid",   "softplus",   "softsign", "swish",  "mish"};

static bool applies(einloom_unary_op function, einloom_dtype compute) {
    if (el_dtype_is_integer(compute))
        return function <= EINLOOM_OP_CEIL;
    bool needs_order = function >= EINLOOM_OP_RELU && function <= EINLOOM_OP_CEIL;
    return !el_dtype_is_complex(compute) || (!needs_order && function < EINLOOM_OP_SIGMOID);
}

/* A complex operand makes the arithmetic complex, even where the result is real. */
static einloom_status check_terms(const el_call *call, einloom_dtype result,
                                  einloom_dtype *compute) {
    for (int i = 0; i < call->operand_count; i++) {
        if (!el_dtype_is_complex(call->operands[i]->layout.dtype))
            continue;
        if (el_dtype_is_half(result))
            return EL_FAIL(EINLOOM_ERROR_TYPE, "operand %d is complex, so the result can't be %s",
                           i, el_dtype_name(result));
        *compute = el_dtype_promote(result, EINLOOM_C64);
    }
    for (int i = 0; i < call->operand_count; i++) {
        if (!applies(call->terms[i].function, *compute))
            return EL_FAIL(EINLOOM_ERROR_TYPE, "term %d: %s doesn't apply to %s", i,
                           function_names[call->terms[i].function], el_dtype_name(*compute));
        if (i > 0)
            EL_TRY(check_binary(call->terms[i].combine, *compute));
    }
    return EINLOOM_OK;
}

einloom_status el_call_find_types(const el_call *call, einloom_dtype *result,
                                  einloom_dtype *compute) {
    EL_TRY(find_result_type(call, result));
    *compute = el_dtype_compute(*result);
    if (el_is_tropical(call->options->semiring) && el_dtype_is_complex(*compute))
        return EL_FAIL(EINLOOM_ERROR_TYPE, "the %s semiring doesn't apply to the complex type %s",
                       el_semiring_name(call->options->semiring), el_dtype_name(*compute));
    return call->terms ? check_terms(call, *result, compute) : check_binary(call->fold, *compute);
}

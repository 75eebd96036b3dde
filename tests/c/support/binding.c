/* Views of a formula's arrays. */
#include "binding.h"

#include "api.h"
#include "oracle.h"

binding bind_formula(formula *f) {
    formula_prepare(f);
    einloom_dtype dtype = f->result.values.dtype;
    binding bound = {.result = array_to_tensor(&f->result.values),
                     .addend = f->has_addend ? array_to_tensor(&f->addend) : NULL};
    number_store(dtype, &bound.alpha, f->alpha);
    number_store(dtype, &bound.beta, f->beta);
    for (int i = 0; i < f->term_count; i++) {
        bound.operands[i] = array_to_tensor(formula_operand(f, i));
        number_store(dtype, &bound.scales[i], f->terms[i].scale);
        if (formula_operand(f, i)->dtype != dtype)
            bound.dtype = dtype;
    }
    return bound;
}

void unbind_formula(formula *f, const binding *bound) {
    for (int i = 0; i < f->term_count; i++)
        einloom_tensor_release(bound->operands[i]);
    einloom_tensor_release(bound->result);
    einloom_tensor_release(bound->addend);
    formula_destroy(f);
}

const void *scalar_argument(const scalar *stored, number value, double implied) {
    return random_chance(0.7) && value.real == implied && value.imag == 0 ? NULL : stored;
}

bool allows_new_result(const formula *f) {
    return f->beta.bound == 0 || f->has_addend;
}

void check_new_result(const formula *f, einloom_tensor *result) {
    const array *expected = &f->result.values;
    require(einloom_tensor_dtype(result) == expected->dtype);
    require_shape(result, (shape){expected->rank, expected->shape});
    array actual = array_from_tensor(result);
    oracle_compare(f, &actual);
    array_destroy(&actual);
    einloom_tensor_release(result);
}

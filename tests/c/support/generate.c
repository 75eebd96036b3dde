/* Random shapes, types and scalars. Sizes keep the reference loop nest to milliseconds. */
#include "generate.h"

#include "random.h"

/* A role is the set of tensors that have a loop. */
enum {
    IN_RESULT = 1,
    IN_A = 2,
    IN_B = 4,
    ROLE_M = IN_RESULT | IN_A,
    ROLE_N = IN_RESULT | IN_B,
    ROLE_K = IN_A | IN_B,
    ROLE_BATCH = IN_RESULT | IN_A | IN_B
};

static const einloom_dtype common_types[] = {
    EINLOOM_F32, EINLOOM_F32,  EINLOOM_F32,  EINLOOM_F64, EINLOOM_F64, EINLOOM_F64, EINLOOM_C64,
    EINLOOM_C64, EINLOOM_C128, EINLOOM_C128, EINLOOM_I32, EINLOOM_I64, EINLOOM_F16, EINLOOM_BF16};

static bool converts(einloom_dtype from, einloom_dtype to) {
    if (el_dtype_is_integer(to))
        return el_dtype_is_integer(from);
    return el_dtype_is_complex(to) || !el_dtype_is_complex(from);
}

static einloom_dtype random_source_type(einloom_dtype to) {
    if (el_dtype_is_complex(to) && random_chance(0.5))
        return el_dtype_real(to);
    einloom_dtype from = RANDOM_ITEM(common_types);
    return converts(from, to) ? from : to;
}

void choose_types(formula *f) {
    einloom_dtype result = RANDOM_ITEM(common_types);
    f->result.values.dtype = result;
    f->compute = el_dtype_compute(result);
    bool mixed = random_chance(0.35);
    for (int i = 0; i < f->term_count; i++)
        f->terms[i].operand.values.dtype =
            mixed && random_chance(0.6) ? random_source_type(result) : result;
    f->all_dense = random_chance(0.55);
}

void choose_conjugates(formula *f) {
    for (int i = 0; i < f->term_count; i++)
        if (el_dtype_is_complex(f->terms[i].operand.values.dtype) && random_chance(0.3))
            f->terms[i].function = EINLOOM_OP_CONJUGATE;
}

/* Neither 0 nor 1. Few bits, so that it is exact in every type and keeps exact sums exact. */
static number random_factor(einloom_dtype dtype) {
    static const double parts[] = {-2, -1, -0.75, 0.5, 1.5, 3};
    if (el_dtype_is_integer(dtype)) {
        int64_t factor = random_chance(0.5) ? -3 : (int64_t)(random_bits() | 3);
        return number_convert(dtype, number_from_integer(factor));
    }
    double real = RANDOM_ITEM(parts);
    if (!el_dtype_is_complex(dtype) || random_chance(0.3))
        return number_from_parts(real, 0);
    /* A real part of 0 or 1 catches tests for those values that forget the imaginary part. */
    if (random_chance(0.3))
        real = random_between(0, 1);
    return number_from_parts(real, RANDOM_ITEM(parts));
}

void choose_scalars(formula *f) {
    einloom_dtype dtype = f->result.values.dtype;
    if (random_chance(0.4))
        f->alpha = random_factor(dtype);
    /* Zero times a function's NaN is left open. */
    else if (!f->elementwise && random_chance(0.05))
        f->alpha = number_from_integer(0);
    if (random_chance(0.5))
        f->beta = random_chance(0.35) ? number_from_integer(1) : random_factor(dtype);
}

formula *in_random_semiring(formula *f, bool may_join) {
    f->semiring =
        (einloom_semiring)random_between(EINLOOM_SEMIRING_MAX_PLUS, EINLOOM_SEMIRING_MAX_TIMES);
    f->fold = f->semiring == EINLOOM_SEMIRING_MIN_PLUS ? EINLOOM_OP_MIN : EINLOOM_OP_MAX;
    f->compute = el_dtype_real(f->compute);
    f->result.values.dtype = el_dtype_real(f->result.values.dtype);
    for (int i = 0; i < f->term_count; i++) {
        term *t = &f->terms[i];
        t->operand.values.dtype = el_dtype_real(t->operand.values.dtype);
        t->function = EINLOOM_OP_IDENTITY;
        t->combine =
            f->semiring == EINLOOM_SEMIRING_MAX_TIMES ? EINLOOM_OP_MULTIPLY : EINLOOM_OP_ADD;
    }
    f->alpha = number_from_integer(1);
    f->beta = number_from_integer(may_join && random_chance(0.4));
    return f;
}

static void add_loop(formula *f, int role, int64_t extent) {
    int label = formula_add_label(f, extent);
    if (role & IN_RESULT)
        formula_add_axis(f, &f->result, label);
    for (int i = 0; i < f->term_count; i++)
        if (role & (IN_A << i))
            formula_add_axis(f, &f->terms[i].operand, label);
}

/* Adds up to `most` loops whose extents multiply to at most `size`. */
static void add_loops(formula *f, int role, int most, int size) {
    for (int left = random_between(1, most); left > 1; left--) {
        int extent = random_size(1, size < 4 ? size : size / 2);
        add_loop(f, role, extent);
        size /= extent;
    }
    add_loop(f, role, size);
}

static void shuffle_axes(const formula *f, labelled *tensor) {
    random_shuffle(tensor->labels, tensor->values.rank);
    for (int axis = 0; axis < tensor->values.rank; axis++)
        tensor->values.shape[axis] = f->extents[tensor->labels[axis]];
}

/* Some tensors keep the order in which loops were added, so that their loops fuse. */
static void shuffle_tensors(formula *f) {
    for (int i = 0; i < f->term_count; i++)
        if (random_chance(0.8))
            shuffle_axes(f, &f->terms[i].operand);
    if (random_chance(0.8))
        shuffle_axes(f, &f->result);
}

static void add_matrix_loops(formula *f) {
    add_loop(f, ROLE_M, random_between(1, 70));
    add_loop(f, ROLE_K, random_size(1, 70));
    add_loop(f, ROLE_N, random_between(1, 70));
}

static void add_multiple_loops(formula *f) {
    int batch = random_chance(0.3) ? random_size(2, 6) : 1;
    int m = random_size(4, 300), n = random_size(4, 6000 / m > 200 ? 200 : 6000 / m);
    add_loops(f, ROLE_BATCH, 2, batch);
    add_loops(f, ROLE_M, 3, m);
    add_loops(f, ROLE_K, 3, random_size(1, 60 / batch));
    add_loops(f, ROLE_N, 3, n);
}

static void add_whole_line_loops(formula *f) {
    int roles[] = {ROLE_M, ROLE_N, ROLE_K};
    random_shuffle(roles, COUNT_OF(roles));
    add_loop(f, roles[0], 16 * (int64_t)random_between(1, 3));
    add_loop(f, roles[1], 16 * (int64_t)random_between(1, 2));
    int third = random_chance(0.5) ? 16 : random_between(1, 6);
    add_loop(f, roles[2], third);
    int extra_role = RANDOM_ITEM(roles);
    add_loop(f, extra_role, third < 4 ? 16 : random_between(1, 5));
}

static void add_qubit_loops(formula *f) {
    static const int gate[] = {ROLE_M, ROLE_M, ROLE_M, ROLE_M, ROLE_M, ROLE_N, ROLE_K};
    static const int even[] = {ROLE_M, ROLE_M, ROLE_N, ROLE_N, ROLE_K, ROLE_K, ROLE_BATCH};
    bool is_gate = random_chance(0.5);
    for (int left = random_between(6, 16); left > 0; left--)
        add_loop(f, is_gate ? RANDOM_ITEM(gate) : RANDOM_ITEM(even), 2);
}

static void add_thin_loops(formula *f) {
    int roles[] = {ROLE_M, ROLE_N, ROLE_K, ROLE_BATCH};
    random_shuffle(roles, COUNT_OF(roles));
    int large = random_size(30, 4000);
    add_loops(f, roles[0], 3, large);
    add_loops(f, roles[1], 2, random_size(1, 16000 / large));
    if (random_chance(0.5))
        add_loop(f, roles[2], random_between(2, 6));
}

static void add_batched_loops(formula *f) {
    add_loops(f, ROLE_BATCH, 2, random_size(4, 300));
    add_loop(f, ROLE_M, random_size(1, 9));
    add_loop(f, ROLE_K, random_size(1, 9));
    add_loop(f, ROLE_N, random_size(1, 9));
}

static void add_long_sum_loops(formula *f) {
    int m = random_size(1, 14), n = random_size(1, 14);
    add_loop(f, ROLE_BATCH, random_size(1, 2));
    add_loop(f, ROLE_M, m);
    add_loops(f, ROLE_K, 3, random_size(200, 60000 / (m * n)));
    add_loop(f, ROLE_N, n);
}

static void add_irregular_loops(formula *f) {
    for (int left = random_between(0, 5); left > 0; left--) {
        int role = random_between(1, ROLE_BATCH);
        add_loop(f, role, random_size(1, 10));
    }
    labelled *operand = &f->terms[random_between(0, 1)].operand;
    if (operand->values.rank > 0 && random_chance(0.3))
        formula_add_axis(f, operand, operand->labels[0]);
}

static formula *with_terms(int count) {
    formula *f = formula_create();
    f->term_count = count;
    choose_types(f);
    return f;
}

formula *random_contraction(contraction_shape shape) {
    static void (*const add_shape[SHAPE_COUNT])(formula *) = {
        [SHAPE_MATRIX] = add_matrix_loops,
        [SHAPE_MULTI_LOOP] = add_multiple_loops,
        [SHAPE_WHOLE_LINES] = add_whole_line_loops,
        [SHAPE_QUBITS] = add_qubit_loops,
        [SHAPE_THIN] = add_thin_loops,
        [SHAPE_BATCHED] = add_batched_loops,
        [SHAPE_LONG_SUM] = add_long_sum_loops,
        [SHAPE_IRREGULAR] = add_irregular_loops};
    formula *f = with_terms(2);
    f->terms[1].combine = EINLOOM_OP_MULTIPLY;
    add_shape[shape](f);
    shuffle_tensors(f);
    if (random_chance(0.5)) {
        labelled first = f->terms[0].operand;
        f->terms[0].operand = f->terms[1].operand;
        f->terms[1].operand = first;
    }
    choose_conjugates(f);
    choose_scalars(f);
    return f;
}

/* The loops of a pass over at most `size` elements, each with a role drawn from `roles`. */
static void add_streaming_loops(formula *f, const int *roles, int role_count, int size) {
    bool qubits = random_chance(0.12), whole_lines = random_chance(0.25);
    for (int left = qubits ? random_between(5, 14) : random_between(0, 5); left > 0; left--) {
        int extent = qubits ? 2 : random_size(2, left > 1 ? 90 : 600);
        if (whole_lines && !qubits && extent > 4)
            extent = (extent + 15) / 16 * 16;
        if (extent > size)
            continue;
        add_loop(f, roles[random_between(0, role_count - 1)], extent);
        size /= extent;
    }
    shuffle_tensors(f);
}

formula *random_reduction(void) {
    static const int roles[] = {IN_A, IN_A, IN_A, ROLE_M, ROLE_M, ROLE_M, ROLE_M, IN_RESULT};
    formula *f = with_terms(1);
    einloom_binary_op last = el_dtype_is_complex(f->compute) ? EINLOOM_OP_MULTIPLY : EINLOOM_OP_MIN;
    if (random_chance(0.75))
        f->fold = (einloom_binary_op)random_between(EINLOOM_OP_ADD, (int)last);
    add_streaming_loops(f, roles, COUNT_OF(roles), 30000);
    choose_conjugates(f);
    choose_scalars(f);
    return f;
}

static void work_in_place(formula *f, term *t) {
    if (t->operand.values.dtype != f->result.values.dtype)
        return;
    t->operand = f->result;
    t->is_result = true;
}

formula *random_permutation_formula(void) {
    static const int roles[] = {ROLE_M, ROLE_M, ROLE_M, ROLE_M, ROLE_M, ROLE_M, IN_RESULT};
    formula *f = with_terms(1);
    add_streaming_loops(f, roles, COUNT_OF(roles), 20000);
    if (random_chance(0.05))
        work_in_place(f, &f->terms[0]);
    choose_conjugates(f);
    if (random_chance(0.6))
        choose_scalars(f);
    return f;
}

static einloom_unary_op random_function(einloom_dtype compute) {
    if (el_dtype_is_integer(compute))
        return (einloom_unary_op)random_between(EINLOOM_OP_IDENTITY, EINLOOM_OP_CEIL);
    if (!el_dtype_is_complex(compute))
        return (einloom_unary_op)random_between(EINLOOM_OP_IDENTITY, EINLOOM_OP_MISH);
    int function = random_between(EINLOOM_OP_IDENTITY, EINLOOM_OP_ATANH);
    bool needs_order = function >= EINLOOM_OP_RELU && function <= EINLOOM_OP_CEIL;
    return needs_order ? EINLOOM_OP_CONJUGATE : (einloom_unary_op)function;
}

static einloom_binary_op random_combination(einloom_dtype compute) {
    static const einloom_binary_op of_complex[] = {EINLOOM_OP_ADD, EINLOOM_OP_MULTIPLY,
                                                   EINLOOM_OP_DIVIDE};
    if (el_dtype_is_complex(compute))
        return RANDOM_ITEM(of_complex);
    einloom_binary_op last = el_dtype_is_integer(compute) ? EINLOOM_OP_MIN : EINLOOM_OP_DIVIDE;
    return (einloom_binary_op)random_between(EINLOOM_OP_ADD, (int)last);
}

static void choose_term(const formula *f, term *t) {
    einloom_dtype result = f->result.values.dtype;
    if (el_dtype_is_complex(f->compute) && !el_dtype_is_complex(result)) {
        static const einloom_unary_op to_real[] = {EINLOOM_OP_REAL, EINLOOM_OP_IMAG,
                                                   EINLOOM_OP_ABS};
        if (el_dtype_is_complex(t->operand.values.dtype))
            t->function = RANDOM_ITEM(to_real);
    } else if (f->term_count == 1 || random_chance(0.6)) {
        t->function = random_function(f->compute);
    }
    t->combine = random_combination(f->compute);
    t->scale = random_chance(0.6) ? number_from_integer(1) : random_factor(result);
}

formula *random_elementwise(void) {
    formula *f = with_terms(random_between(1, 3));
    f->elementwise = true;
    if (el_dtype_is_complex(f->compute) && random_chance(0.2))
        f->result.values.dtype = el_dtype_real(f->compute);
    int all = (IN_A << f->term_count) - 1;
    int roles[] = {all, all, all, IN_RESULT | random_between(0, all)};
    add_streaming_loops(f, roles, COUNT_OF(roles), 4000);
    for (int i = 0; i < f->term_count; i++) {
        choose_term(f, &f->terms[i]);
        if (random_chance(0.08))
            work_in_place(f, &f->terms[i]);
    }
    choose_scalars(f);
    return f;
}

formula *random_scaling(void) {
    static const int roles[] = {IN_RESULT};
    formula *f = with_terms(0);
    add_streaming_loops(f, roles, COUNT_OF(roles), 20000);
    choose_scalars(f);
    return f;
}

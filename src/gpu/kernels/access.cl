/* From flat indices to offsets, and reading and writing the elements there. DTYPES, FUNCTIONS,
 * COMBINES and COUNTS each pack a byte for every slot or group; where one isn't defined, the
 * parameters are asked instead. */
#if IS_WIDE
typedef i64 offset;
#define PADDING (-0x7fffffffffffffffL)
#else
typedef i32 offset;
#define PADDING (-0x7fffffff)
#endif

enum {
    OUT,
    A,
    B,
    C
};

#define BYTE(word, index) ((int)((word) >> 8 * (index)&255))
#ifdef DTYPES
#define DTYPE(slot) BYTE(DTYPES, slot)
#else
#define DTYPE(slot) (p->shape.dtype[slot])
#endif
#ifdef FUNCTIONS
#define UNARY(slot) BYTE(FUNCTIONS, slot)
#define BINARY(slot) BYTE(COMBINES, slot)
#define COUNT(group) BYTE(COUNTS, group)
#else
#define UNARY(slot) (p->shape.function[slot])
#define BINARY(slot) (p->shape.combine[slot])
#define COUNT(group) (p->shape.groups[group].count)
#endif
#define SIZE(group) ((offset)p->shape.groups[group].size)

typedef struct {
    offset at[EL_KERNEL_SLOTS];
} offsets;

/* `flat` is below the group's size. */
FUNCTION offsets locate(PARAMETERS p, int group, offset flat) {
    offsets found = {{0, 0, 0, 0}};
    for (int i = 0; i < COUNT(group); i++) {
        int loop = p->shape.groups[group].first + i;
        offset rest = 0;
        if (i + 1 < COUNT(group)) {
#if IS_WIDE
            rest = flat / p->loops[loop].extent;
#else
            rest = (offset)((high_product((u32)flat, p->loops[loop].multiplier) + (u32)flat) >>
                            p->loops[loop].shift);
#endif
        }
        offset index = flat - rest * (offset)p->loops[loop].extent;
        UNROLL
        for (int slot = 0; slot < EL_KERNEL_SLOTS; slot++)
            found.at[slot] += index * (offset)p->loops[loop].stride[slot];
        flat = rest;
    }
    return found;
}

/* Every offset is PADDING from `end` on, and where the guard says so. */
FUNCTION offsets locate_before(PARAMETERS p, int group, offset flat, offset end) {
    offsets found = locate(p, group, flat < end ? flat : 0);
    bool is_padding = flat >= end || found.at[EL_GUARD] >= p->shape.groups[group].guard_limit;
    UNROLL
    for (int slot = 0; slot < EL_KERNEL_SLOTS; slot++)
        found.at[slot] = is_padding ? PADDING : found.at[slot];
    return found;
}

/* Takes the next digit off a block's number. */
FUNCTION offset take_digit(offset *block, offset base) {
    offset digit = *block % base;
    *block /= base;
    return digit;
}

FUNCTION offset tiles_of(offset size, int tile) {
    return (size + tile - 1) / tile;
}

#define ELEMENTS(type, data) ((GLOBAL const type *)(data))

/* Complex data need only be aligned to one part, so the parts are read one by one. */
FUNCTION number load(GLOBAL const void *data, offset at, int dtype) {
    switch (dtype) {
#if IS_COMPLEX
    case EINLOOM_C64:
        return make((real)ELEMENTS(float, data)[2 * (i64)at],
                    (real)ELEMENTS(float, data)[2 * (i64)at + 1]);
    case EINLOOM_C128:
        return make((real)ELEMENTS(double, data)[2 * (i64)at],
                    (real)ELEMENTS(double, data)[2 * (i64)at + 1]);
#endif
#if !IS_INTEGER
    case EINLOOM_F32:
        return make((real)ELEMENTS(float, data)[at], 0);
    case EINLOOM_F64:
        return make((real)ELEMENTS(double, data)[at], 0);
    case EINLOOM_F16:
        return make((real)float_of_half(ELEMENTS(u16, data)[at]), 0);
    case EINLOOM_BF16:
        return make((real)float_of_brain(ELEMENTS(u16, data)[at]), 0);
#endif
    case EINLOOM_I32:
        return make((real)ELEMENTS(i32, data)[at], 0);
    default:
        return make((real)ELEMENTS(i64, data)[at], 0);
    }
}

FUNCTION number load_input(PARAMETERS p, int slot, GLOBAL const void *data, offset at) {
    number value = load(data, at, DTYPE(slot));
    return UNARY(slot) == EINLOOM_OP_CONJUGATE ? conjugate(value) : value;
}

FUNCTION void put(GLOBAL void *data, offset at, int dtype, number value) {
    if (dtype == COMPUTE)
        ((GLOBAL number *)data)[at] = value;
#if IS_COMPLEX
    else
        ((GLOBAL real *)data)[at] = value.x;
#elif !IS_INTEGER && BITS == 32
    else
        ((GLOBAL u16 *)data)[at] =
            dtype == EINLOOM_F16 ? half_of_float(value) : brain_of_float(value);
#endif
}

#if IS_INTEGER
#define NUMBER_OF(scalar) ((number)(scalar).integer)
#else
#define NUMBER_OF(scalar) make((real)(scalar).real_part, (real)(scalar).imaginary_part)
#endif

typedef struct {
    number alpha, beta;
} factors;

/* The weight of a rescaled run goes on the value, or on the output if there is no input. */
FUNCTION factors read_factors(PARAMETERS p, GLOBAL const void *alpha, GLOBAL const void *beta,
                              GLOBAL const double *weight) {
    factors read = {NUMBER_OF(p->alpha), NUMBER_OF(p->beta)};
    if (alpha)
        read.alpha = load(alpha, 0, p->scalar_type);
    if (beta)
        read.beta = load(beta, 0, p->scalar_type);
    if (weight && p->shape.input_count > 0)
        read.alpha = scale_by(make((real)*weight, 0), read.alpha);
    else if (weight)
        read.beta = scale_by(make((real)*weight, 0), read.beta);
    return read;
}

/* The output isn't read if beta is 0. */
FUNCTION void store(PARAMETERS p, GLOBAL void *out, offset at, factors by, number value) {
    value = scale_by(by.alpha, value);
    if (!equals(by.beta, 0))
        value = combine(SEMIRING_SUM, value, scale_by(by.beta, load(out, at, DTYPE(OUT))));
    put(out, at, DTYPE(OUT), value);
}

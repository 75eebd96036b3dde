/* Integers that the library lacks are computed in int64, whose low bits wrap as theirs would.
 * Booleans are 0 and 1 in the max-times semiring, whose sum and product are then "or" and "and". */
#include "arrays.h"

#include "files.h"
#include "process.h"

#include <string.h>

/* By einloom_dtype. A .npy file can't name bfloat16. */
static const npy_type library_types[EINLOOM_BF16 + 1] = {
    [EINLOOM_F32] = {'f', 4},   [EINLOOM_F64] = {'f', 8}, [EINLOOM_C64] = {'c', 8},
    [EINLOOM_C128] = {'c', 16}, [EINLOOM_I32] = {'i', 4}, [EINLOOM_I64] = {'i', 8},
    [EINLOOM_F16] = {'f', 2}};

typedef struct {
    const char *name;
    npy_header header;
    char *data;
} array;

/* EINLOOM_DTYPE_DEFAULT if there is none. */
static einloom_dtype library_dtype(npy_type type) {
    for (int dtype = EINLOOM_F32; dtype < COUNT_OF(library_types); dtype++) {
        if (library_types[dtype].kind == type.kind && library_types[dtype].size == type.size)
            return (einloom_dtype)dtype;
    }
    return EINLOOM_DTYPE_DEFAULT;
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

/* The narrowest float that NumPy joins an integer of this size to; 0 for 0. */
static int float_size_for(int integer_size) {
    return integer_size >= 4 ? 8 : 2 * integer_size;
}

/* As numpy.result_type. */
static npy_type promote(const array *arrays, int count) {
    int widest['z'] = {0};
    for (int i = 0; i < count; i++) {
        npy_type type = arrays[i].header.type;
        widest[(int)type.kind] = larger(widest[(int)type.kind], type.size);
    }
    int real = larger(widest['f'], float_size_for(larger(widest['i'], widest['u'])));
    if (widest['c'])
        return (npy_type){'c', larger(widest['c'], 2 * real)};
    if (widest['f'] || (widest['i'] && widest['u'] == 8))
        return (npy_type){'f', real};
    if (widest['i'])
        return (npy_type){'i', larger(widest['i'], 2 * widest['u'])};
    return widest['u'] ? (npy_type){'u', widest['u']} : (npy_type){'b', 1};
}

static void swap_bytes(char *data, size_t bytes, int width) {
    for (char *number = data; number < data + bytes; number += width) {
        for (int i = 0; i < width / 2; i++) {
            char first = number[i];
            number[i] = number[width - 1 - i];
            number[width - 1 - i] = first;
        }
    }
}

static array read_array(const char *path, int position) {
    array self = {.name = format_text("operand %d (%s)", position, path)};
    byte_span content = file_read(path, self.name, SIZE_MAX);
    char cause[NPY_CAUSE_SIZE];
    if (!npy_parse(content.start, content.size, &self.header, cause))
        fail("%s: %s", self.name, cause);
    npy_type type = self.header.type;
    size_t bytes = content.size - self.header.data_offset;
    self.data = content.start + self.header.data_offset;
    if (self.header.data_offset % type.size != 0)
        self.data = memmove(content.start, self.data, bytes);
    if (self.header.is_swapped)
        swap_bytes(self.data, bytes, type.kind == 'c' ? type.size / 2 : type.size);
    return self;
}

/* Where the low `size` bytes of a 64-bit integer lie in it. */
static int low_bytes_offset(int size) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : 8 - size;
}

static uint64_t integer_at(const array *self, int64_t index) {
    npy_type type = self->header.type;
    uint64_t bits = 0, sign = type.kind == 'i' ? UINT64_C(1) << (8 * type.size - 1) : 0;
    memcpy((char *)&bits + low_bytes_offset(type.size), self->data + index * type.size, type.size);
    return type.kind == 'b' ? bits != 0 : (bits ^ sign) - sign;
}

/* Gives the library's type that the elements now have. */
static einloom_dtype widen(array *self, npy_type result) {
    npy_type type = self->header.type;
    bool as_double = type.kind == 'u' && type.size == 8 && strchr("fc", result.kind);
    union {
        uint64_t integer;
        double real;
    } *wide = allocate(self->header.elements, sizeof *wide);
    for (int64_t i = 0; i < self->header.elements; i++) {
        wide[i].integer = integer_at(self, i);
        if (as_double)
            wide[i].real = (double)wide[i].integer;
    }
    self->data = (char *)wide;
    return as_double ? EINLOOM_F64 : EINLOOM_I64;
}

static einloom_tensor *view(array *self, npy_type result) {
    const npy_header *header = &self->header;
    einloom_dtype dtype = library_dtype(header->type);
    if (!dtype)
        dtype = widen(self, result);
    int64_t strides[EINLOOM_MAX_RANK] = {1};
    for (int axis = 1; axis < header->rank; axis++)
        strides[axis] = strides[axis - 1] * header->shape[axis - 1];
    einloom_tensor *tensor = NULL;
    if (einloom_tensor_view(self->data, dtype, header->rank, header->shape,
                            header->is_fortran ? strides : NULL, &tensor) != EINLOOM_OK)
        fail("%s: %s", self->name, einloom_last_error());
    return tensor;
}

npy_type arrays_load(const char *const *paths, int count, einloom_options *options,
                     einloom_tensor **tensors) {
    if (options->dtype == EINLOOM_BF16)
        fail_usage("--dtype: .npy files can't hold bfloat16");
    array *arrays = allocate(count, sizeof *arrays);
    for (int i = 0; i < count; i++)
        arrays[i] = read_array(paths[i], i);
    npy_type result = options->dtype ? library_types[options->dtype] : promote(arrays, count);
    options->dtype = library_dtype(result);
    if (!options->dtype) {
        if (options->semiring != EINLOOM_SEMIRING_PLUS_TIMES)
            fail("this semiring doesn't apply to bool, unsigned or short integers; choose a type "
                 "with --dtype, such as int64");
        options->dtype = EINLOOM_I64;
        if (result.kind == 'b')
            options->semiring = EINLOOM_SEMIRING_MAX_TIMES;
    }
    for (int i = 0; i < count; i++)
        tensors[i] = view(&arrays[i], result);
    return result;
}

static char *narrow(const int64_t *wide, size_t elements, npy_type type) {
    char *data = allocate(elements, type.size);
    for (size_t i = 0; i < elements; i++) {
        int64_t value = type.kind == 'b' ? wide[i] > 0 : wide[i];
        memcpy(data + i * type.size, (char *)&value + low_bytes_offset(type.size), type.size);
    }
    return data;
}

void array_save(const char *path, const einloom_tensor *tensor, npy_type type) {
    int rank = einloom_tensor_rank(tensor);
    const int64_t *shape = einloom_tensor_shape(tensor);
    size_t elements = 1;
    for (int axis = 0; axis < rank; axis++)
        elements *= (size_t)shape[axis];
    void *data = einloom_tensor_data(tensor);
    char header[NPY_HEADER_SIZE];
    byte_span parts[] = {
        {header, npy_write_header(type, rank, shape, header)},
        {library_dtype(type) ? data : narrow(data, elements, type), elements * type.size}};
    file_write(path, parts, COUNT_OF(parts));
}

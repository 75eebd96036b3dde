/* NumPy's .npy format, as functions over bytes that neither allocate nor exit. */
#ifndef EL_CLI_NPY_H
#define EL_CLI_NPY_H

#include <einloom.h>

enum {
    NPY_CAUSE_SIZE = 256,
    /* Holds the header of any array: 21 characters for each extent, and the rest. */
    NPY_HEADER_SIZE = 2048
};

typedef struct {
    char kind; /* 'b', 'i', 'u', 'f' or 'c' */
    int size;  /* in bytes */
} npy_type;

typedef struct {
    npy_type type;
    bool is_swapped; /* in the other byte order than this processor's */
    bool is_fortran;
    int rank;
    int64_t shape[EINLOOM_MAX_RANK];
    int64_t elements;
    size_t data_offset;
} npy_header;

/* Succeeds only if the bytes are one whole array of numbers. Otherwise it writes the cause. */
bool npy_parse(const char *bytes, size_t size, npy_header *header, char cause[NPY_CAUSE_SIZE]);

/* Writes what precedes a C-ordered array in this processor's byte order, and gives its size. */
size_t npy_write_header(npy_type type, int rank, const int64_t *shape, char bytes[NPY_HEADER_SIZE]);

#endif

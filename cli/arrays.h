/* Between .npy files and tensors, with NumPy's results for the types that the library lacks. */
#ifndef EL_CLI_ARRAYS_H
#define EL_CLI_ARRAYS_H

#include "npy.h"

/* Gives a tensor on the host for each file. Sets the options' dtype, and for bool their semiring,
 * and returns the type that the result is to be saved in. */
npy_type arrays_load(const char *const *paths, int count, einloom_options *options,
                     einloom_tensor **tensors);

/* `tensor` is C-ordered, on the host. */
void array_save(const char *path, const einloom_tensor *tensor, npy_type type);

#endif

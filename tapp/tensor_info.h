/* The description of a tensor, as the caller gave it. No extent is negative. */
#ifndef TAPP_TENSOR_INFO_H
#define TAPP_TENSOR_INFO_H

#include "objects.h"

#include <einloom/tensor.h>

typedef struct {
    int64_t extent, stride;
} tapp_mode;

typedef struct {
    tapp_object object;
    einloom_dtype dtype;
    int rank;
    tapp_mode *modes;
} tapp_tensor_info;

#endif

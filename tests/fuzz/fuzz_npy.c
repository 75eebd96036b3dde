/* The command's reader of .npy files. */
#include "fuzz.h"
#include "npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    npy_header header;
    char cause[NPY_CAUSE_SIZE] = "";
    if (!npy_parse((const char *)data, size, &header, cause)) {
        require(*cause);
        return 0;
    }
    /* It may wrap on its way to an extent of 0. */
    uint64_t elements = 1;
    for (int axis = 0; axis < header.rank; axis++)
        elements *= (uint64_t)header.shape[axis];
    require(elements == (uint64_t)header.elements);
    require(header.data_offset + elements * (uint64_t)header.type.size == size);
    return 0;
}

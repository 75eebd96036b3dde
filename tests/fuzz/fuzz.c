#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

const char *file_holding(const uint8_t *data, size_t size) {
    static int file = -1;
    static char path[32];
    if (file < 0)
        file = memfd_create("input", MFD_CLOEXEC);
    require(file >= 0 && ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

void require_clean(einloom_status status) {
    require(status != EINLOOM_ERROR_STATE && status != EINLOOM_ERROR_DEVICE);
    require(status == EINLOOM_OK || *einloom_last_error());
}

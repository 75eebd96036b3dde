/* Operator manifests. They are only read, so no file that one names is opened. */
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    einloom_manifest *manifest = NULL;
    einloom_status status = einloom_manifest_read(file_holding(data, size), &manifest);
    require_clean(status);
    require((status == EINLOOM_OK) == (manifest != NULL));
    if (manifest)
        require(*manifest->name && strlen(manifest->sha256) == 64 && manifest->exports[0]);
    einloom_manifest_release(manifest);
    return 0;
}

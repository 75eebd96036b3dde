/* Tuning files. A damaged one must add no choice. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    einloom_status status = einloom_tuning_load(file_holding(data, size));
    require_clean(status);
    einloom_cache_stats stats;
    einloom_cache_info(&stats);
    require(status == EINLOOM_OK || stats.tuned_choices == 0);
    einloom_tuning_clear();
    return 0;
}

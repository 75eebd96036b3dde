/* Without jansson there is no table of tuned choices. Patient planning still times its routes, and
 * its plans are still cached. */
#include "plan/tuning.h"

#include "base/error.h"

#include <einloom/cache.h>

bool el_tuning_recall(const el_task *task, el_choice *choice) {
    return false;
}

einloom_status el_tuning_remember(const el_task *task, el_choice choice) {
    return EINLOOM_OK;
}

int64_t el_tuning_count(void) {
    return 0;
}

int64_t el_tuning_epoch(int algo) {
    return 0;
}

void einloom_tuning_clear(void) {
}

einloom_status einloom_tuning_save(const char *path) {
    return EL_FAIL(EINLOOM_ERROR_UNAVAILABLE, EL_LEFT_OUT);
}

einloom_status einloom_tuning_load(const char *path) {
    return EL_FAIL(EINLOOM_ERROR_UNAVAILABLE, EL_LEFT_OUT);
}

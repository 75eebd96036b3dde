/* Recording a failure for einloom_last_error. */
#ifndef EL_BASE_ERROR_H
#define EL_BASE_ERROR_H

#include <einloom/status.h>

__attribute__((cold, format(printf, 1, 2))) void el_set_message(const char *format, ...);
/* Puts text and a colon before the message that is there. */
__attribute__((cold, format(printf, 1, 2))) void el_prefix_message(const char *format, ...);
__attribute__((cold)) void el_set_bytes_needed(int64_t bytes);

/* Records a printf-style message and gives `status`. Macros, so that compilers and analysers see
 * that the value isn't EINLOOM_OK. */
#define EL_FAIL(status, ...) (el_set_message(__VA_ARGS__), (status))
#define EL_FAIL_MEMORY(bytes, ...) \
    (el_set_bytes_needed(bytes), EL_FAIL(EINLOOM_ERROR_OUT_OF_MEMORY, __VA_ARGS__))

/* Returns a failure to the caller. Only for use where there is nothing to clean up. */
#define EL_TRY(call)                   \
    do {                               \
        einloom_status tried = (call); \
        if (tried != EINLOOM_OK)       \
            return tried;              \
    } while (0)

#endif

/* The double of hipRTC. */
#include "core.h"

#define VENDOR HIP

static const status statuses[OUTCOME_COUNT] = {
    [SUCCESS] = {0, "HIPRTC_SUCCESS"},
    [NO_MEMORY] = {1, "HIPRTC_ERROR_OUT_OF_MEMORY"},
    [BAD_VALUE] = {3, "HIPRTC_ERROR_INVALID_INPUT"},
    [BAD_HANDLE] = {4, "HIPRTC_ERROR_INVALID_PROGRAM"},
    [BAD_SOURCE] = {6, "HIPRTC_ERROR_COMPILATION"},
    [INJECTED] = {11, "HIPRTC_ERROR_INTERNAL_ERROR"},
};

const char *hiprtcGetErrorString(int code) {
    return status_name(statuses, code);
}

int hiprtcCreateProgram(void **program, const char *source, const char *name, int header_count,
                        const char *const *headers, const char *const *header_names) {
    return CALL(CREATES, core_create_program(program, source, header_count));
}

int hiprtcDestroyProgram(void **program) {
    return CALL(NEVER_FAILS, core_destroy_program(program));
}

int hiprtcCompileProgram(void *program, int option_count, const char *const *options) {
    return CALL(0, core_compile(program, option_count, options));
}

int hiprtcGetProgramLogSize(void *program, size_t *size) {
    return CALL(0, core_get_size(program, LOG, size));
}

int hiprtcGetProgramLog(void *program, char *bytes) {
    return CALL(0, core_get_bytes(program, LOG, bytes));
}

int hiprtcGetCodeSize(void *program, size_t *size) {
    return CALL(0, core_get_size(program, BINARY, size));
}

int hiprtcGetCode(void *program, char *bytes) {
    return CALL(0, core_get_bytes(program, BINARY, bytes));
}

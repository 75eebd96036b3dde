/* The double of NVRTC. */
#include "core.h"

#define VENDOR CUDA

static const status statuses[OUTCOME_COUNT] = {
    [SUCCESS] = {0, "NVRTC_SUCCESS"},
    [NO_MEMORY] = {1, "NVRTC_ERROR_OUT_OF_MEMORY"},
    [BAD_VALUE] = {3, "NVRTC_ERROR_INVALID_INPUT"},
    [BAD_HANDLE] = {4, "NVRTC_ERROR_INVALID_PROGRAM"},
    [BAD_SOURCE] = {6, "NVRTC_ERROR_COMPILATION"},
    [INJECTED] = {11, "NVRTC_ERROR_INTERNAL_ERROR"},
};

const char *nvrtcGetErrorString(int code) {
    return status_name(statuses, code);
}

int nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 99;
    return 0;
}

int nvrtcCreateProgram(void **program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names) {
    return CALL(CREATES, core_create_program(program, source, header_count));
}

int nvrtcDestroyProgram(void **program) {
    return CALL(NEVER_FAILS, core_destroy_program(program));
}

int nvrtcCompileProgram(void *program, int option_count, const char *const *options) {
    return CALL(0, core_compile(program, option_count, options));
}

int nvrtcGetProgramLogSize(void *program, size_t *size) {
    return CALL(0, core_get_size(program, LOG, size));
}

int nvrtcGetProgramLog(void *program, char *bytes) {
    return CALL(0, core_get_bytes(program, LOG, bytes));
}

int nvrtcGetCUBINSize(void *program, size_t *size) {
    return CALL(0, core_get_size(program, BINARY, size));
}

int nvrtcGetCUBIN(void *program, char *bytes) {
    return CALL(0, core_get_bytes(program, BINARY, bytes));
}

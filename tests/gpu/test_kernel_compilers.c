/* Each family of kernels compiles with the real NVRTC and hipRTC, and keeps all in registers. The
 * list has every tile shape, and each family's most demanding types. */
#include "support/cases.h"
#include "support/random.h"

#include "base/alloc.h"
#include "gpu/passes.h"

#include <stdlib.h>
#include <string.h>

#define ALL(dtype) (0x01010101U * (dtype))

static const el_kernel_key keys[] = {
    {EL_KERNEL_COPY, EINLOOM_C128, {1024}, .is_wide = true},
    {EL_KERNEL_COPY, EINLOOM_F32, {1024}, 1, .is_specialized = true, ALL(EINLOOM_F16), .counts = 3},
    {EL_KERNEL_TRANSPOSE, EINLOOM_F32, {64}, .is_wide = true},
    {EL_KERNEL_TRANSPOSE, EINLOOM_C128, {32}, .dtypes = ALL(EINLOOM_C128)},
    {EL_KERNEL_ELEMENTWISE, EINLOOM_C128, {256}, .is_wide = true},
    {EL_KERNEL_ELEMENTWISE, EINLOOM_F32, {256}},
    {EL_KERNEL_ELEMENTWISE, EINLOOM_I64, {256}},
    {EL_KERNEL_FOLD, EINLOOM_F64, {0}, 1},
    {EL_KERNEL_FOLD, EINLOOM_C128, {0}, 2, .is_wide = true},
    {EL_KERNEL_GETT, EINLOOM_F32, {128, 128, 16}, .dtypes = ALL(EINLOOM_F32)},
    {EL_KERNEL_GETT, EINLOOM_F32, {128, 128, 16}, .is_wide = true},
    {EL_KERNEL_GETT,
     EINLOOM_F64,
     {128, 64, 16},
     2,
     .is_specialized = true,
     ALL(EINLOOM_F64),
     .counts = 0x00020302},
    {EL_KERNEL_GETT, EINLOOM_C64, {128, 64, 16}, .dtypes = ALL(EINLOOM_C64)},
    {EL_KERNEL_GETT, EINLOOM_C128, {128, 32, 8}, .is_wide = true, .dtypes = ALL(EINLOOM_C128)},
    {EL_KERNEL_GETT, EINLOOM_C128, {64, 64, 8}, .dtypes = ALL(EINLOOM_C128)},
    {EL_KERNEL_GETT, EINLOOM_I64, {32, 32, 16}},
    {EL_KERNEL_GETT, EINLOOM_F32, {128, 16, 16}, .dtypes = ALL(EINLOOM_BF16)},
    {EL_KERNEL_GETT, EINLOOM_C64, {16, 128, 16}, .dtypes = ALL(EINLOOM_C64)},
    {EL_KERNEL_GETT, EINLOOM_C128, {256, 4, 4}, .dtypes = ALL(EINLOOM_C128)},
    {EL_KERNEL_GETT, EINLOOM_F64, {4, 256, 4}, .dtypes = ALL(EINLOOM_F64)},
    {EL_KERNEL_GETT,
     EINLOOM_F32,
     {128, 128, 16},
     .dtypes = ALL(EINLOOM_F32),
     .semiring = EINLOOM_SEMIRING_MAX_PLUS},
    {EL_KERNEL_MMA, EINLOOM_F64, {128, 64, 16}, .dtypes = ALL(EINLOOM_F64)},
    {EL_KERNEL_MMA, EINLOOM_F32, {128, 128, 32}, .dtypes = ALL(EINLOOM_F16)},
    {EL_KERNEL_MMA, EINLOOM_F32, {128, 128, 32}, .is_wide = true, .dtypes = ALL(EINLOOM_BF16)},
    {EL_KERNEL_SCALES, EINLOOM_F64},
};

/* The number that stands `skip` characters on from `words`, which must be in the log. */
static long number_at(const char *log, const char *words, int skip) {
    const char *at = strstr(log, words);
    require(at);
    return strtol(at + skip, NULL, 10);
}

static void check_nvidia_report(const char *log, const el_kernel_key *key) {
    require(strstr(log, " 0 bytes spill stores, 0 bytes spill loads"));
    /* The sine of a huge double keeps a table on the stack. */
    require(key->family == EL_KERNEL_ELEMENTWISE || strstr(log, " 0 bytes stack frame"));
}

static void check_amd_report(const char *log, const el_kernel_key *key) {
    require(number_at(log, "VGPRs Spill:", 12) == 0);
    require(number_at(log, "ScratchSize [bytes/lane]:", 25) == 0);
}

static void compile_all(void **state) {
    const char *architecture = *state;
    bool is_nvidia = architecture[0] == 's';
    bool has_family[EL_KERNEL_FAMILIES] = {[EL_KERNEL_MMA] = !is_nvidia};
    for (const el_kernel_key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (key->family == EL_KERNEL_MMA && !is_nvidia)
            continue;
        size_t mark = note("key %td, %s\n", key - keys, el_kernel_name(key->family));
        char *source =
            el_kernel_source(key, is_nvidia ? EINLOOM_RUNTIME_CUDA : EINLOOM_RUNTIME_ROCM);
        el_kernel_binary binary;
        require_ok((is_nvidia ? el_cuda_driver : el_hip_driver)
                       .compile(NULL, architecture, source, &binary));
        note("%s\n", binary.log);
        (is_nvidia ? check_nvidia_report : check_amd_report)(binary.log, key);
        has_family[key->family] = true;
        el_free(binary.bytes);
        el_free(binary.log);
        el_free(source);
        truncate_notes(mark);
    }
    require(!memchr(has_family, false, sizeof has_family));
}

#define ARCHITECTURE(name) \
    { #name, compile_all, .initial_state = #name }

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {ARCHITECTURE(sm_80), ARCHITECTURE(sm_90),
                                       ARCHITECTURE(gfx90a), ARCHITECTURE(gfx942)};
    return RUN_TESTS(tests, argc, argv);
}

/* Asks the processor and the C library what this machine offers. */
#include "system/cpu_info.h"

#include "base/integers.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

const char *el_isa_name(el_isa isa) {
    static const char *const names[EL_ISA_COUNT] = {"portable", "neon", "avx2", "avx512"};
    return names[isa];
}

/* CPUID traps in a virtual machine, so it is asked once. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct {
    bool supported[EL_ISA_COUNT];
    bool streaming_pays;
    el_caches caches;
    char model[49];
} processor;

static int64_t cache_size(int name, int64_t typical) {
    long bytes = sysconf(name);
    return bytes > 0 ? bytes : typical;
}

static void inspect(void) {
    processor.supported[EL_ISA_PORTABLE] = true;
    processor.caches = (el_caches){cache_size(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
                                   cache_size(_SC_LEVEL2_CACHE_SIZE, 1 << 20),
                                   cache_size(_SC_LEVEL3_CACHE_SIZE, 8 << 20)};
    /* The C library may report a whole socket's caches, of which one core reaches only its own. */
    processor.caches.l3 = el_min(processor.caches.l3, 32 << 20);
#if defined(__x86_64__)
    unsigned words[12] = {0};
    __builtin_cpu_init();
    __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]);
    processor.supported[EL_ISA_AVX2] =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (words[2] & bit_F16C);
    processor.supported[EL_ISA_AVX512] = processor.supported[EL_ISA_AVX2] &&
                                         __builtin_cpu_supports("avx512f") &&
                                         __builtin_cpu_supports("avx512dq");
    processor.streaming_pays = __builtin_cpu_is("amd");
    memset(words, 0, sizeof words);
    for (size_t i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2],
                    &words[4 * i + 3]);
    memcpy(processor.model, words, sizeof words);
#elif defined(__aarch64__)
    processor.supported[EL_ISA_NEON] = true;
    memcpy(processor.model, "aarch64", sizeof "aarch64");
#else
    memcpy(processor.model, "generic", sizeof "generic");
#endif
}

bool el_isa_supported(el_isa isa) {
    pthread_once(&once, inspect);
    return processor.supported[isa];
}

el_caches el_cpu_caches(void) {
    pthread_once(&once, inspect);
    return processor.caches;
}

bool el_cpu_streaming_pays(void) {
    pthread_once(&once, inspect);
    return processor.streaming_pays;
}

const char *el_cpu_model(void) {
    pthread_once(&once, inspect);
    return processor.model;
}

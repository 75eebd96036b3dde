/* Puts a kernel's source together: its settings, the shared parts, and its own. */
#include "gpu/source.h"

#include "base/alloc.h"
#include "base/text.h"

/* The build makes these from the files in kernels/. */
extern const unsigned char el_enumerations_source[], el_prelude_source[], el_parameters_source[],
    el_numbers_source[], el_access_source[], el_functions_source[], el_elementwise_source[],
    el_copy_source[], el_transpose_source[], el_fold_source[], el_tile_fma_source[],
    el_tile_mma_source[], el_gett_source[], el_scales_source[], el_keep_scales_source[];

static const struct {
    const char *name;
    const unsigned char *parts[2];
} families[EL_KERNEL_FAMILIES] = {
    [EL_KERNEL_COPY] = {"einloom_copy", {el_copy_source}},
    [EL_KERNEL_TRANSPOSE] = {"einloom_transpose", {el_transpose_source}},
    [EL_KERNEL_ELEMENTWISE] = {"einloom_elementwise", {el_functions_source, el_elementwise_source}},
    [EL_KERNEL_FOLD] = {"einloom_fold", {el_fold_source}},
    [EL_KERNEL_GETT] = {"einloom_gett", {el_tile_fma_source, el_gett_source}},
    [EL_KERNEL_MMA] = {"einloom_mma", {el_tile_mma_source, el_gett_source}},
    [EL_KERNEL_SCALES] = {"einloom_scales", {el_scales_source, el_keep_scales_source}},
};

const char *el_kernel_name(el_kernel_family family) {
    return families[family].name;
}

int el_kernel_threads(el_kernel_family family) {
    return family == EL_KERNEL_SCALES ? 1 : 256;
}

/* The blocks that one of NVIDIA's multiprocessors should hold, which caps a thread's registers. */
static int resident_blocks(const el_kernel_key *key) {
    bool is_plain = key->dtypes && !key->is_wide && el_dtype_size(key->compute) <= 8;
    if (key->tile.depth == 0)
        return is_plain && key->family != EL_KERNEL_ELEMENTWISE ? 4 : 2;
    int sum_bytes = key->tile.rows * key->tile.columns * el_dtype_size(key->compute);
    return is_plain && sum_bytes <= 32768 ? 2 : 1;
}

static void define(el_text *text, const char *name, uint32_t value) {
    el_text_add(text, "#define %s %u\n", name, value);
}

static void write_source(el_text *text, const el_kernel_key *key, einloom_runtime_kind kind) {
    static const char *const dialects[] = {[EINLOOM_RUNTIME_CUDA] = "EL_CUDA",
                                           [EINLOOM_RUNTIME_ROCM] = "EL_HIP",
                                           [EINLOOM_RUNTIME_OPENCL] = "EL_OPENCL"};
    el_text_add(text, "#define ENTRY %s\n", el_kernel_name(key->family));
    define(text, dialects[kind], 1);
    define(text, "THREADS", el_kernel_threads(key->family));
    define(text, "RESIDENT", resident_blocks(key));
    define(text, "COMPUTE", key->compute);
    define(text, "BITS", 8 * el_dtype_size(el_dtype_real(key->compute)));
    define(text, "IS_COMPLEX", el_dtype_is_complex(key->compute));
    define(text, "IS_INTEGER", el_dtype_is_integer(key->compute));
    define(text, "IS_WIDE", key->is_wide);
    define(text, "SEMIRING_SUM", el_semiring_sum(key->semiring));
    define(text, "SEMIRING_PRODUCT", el_semiring_product(key->semiring));
    define(text, "INPUTS", key->inputs);
    define(text, "ROWS", key->tile.rows);
    define(text, "COLUMNS", key->tile.columns);
    define(text, "DEPTH", key->tile.depth);
    if (key->dtypes)
        define(text, "DTYPES", key->dtypes);
    if (key->is_specialized) {
        define(text, "FUNCTIONS", key->functions);
        define(text, "COMBINES", key->combines);
        define(text, "COUNTS", key->counts);
    }
    const unsigned char *parts[] = {el_prelude_source,
                                    el_enumerations_source,
                                    el_parameters_source,
                                    el_numbers_source,
                                    el_access_source,
                                    families[key->family].parts[0],
                                    families[key->family].parts[1]};
    for (size_t i = 0; i < sizeof parts / sizeof *parts && parts[i]; i++)
        el_text_add(text, "%s", parts[i]);
}

char *el_kernel_source(const el_kernel_key *key, einloom_runtime_kind kind) {
    el_text text = {0};
    write_source(&text, key, kind);
    text = (el_text){el_alloc(text.length + 1, 1), text.length + 1, 0};
    if (text.buffer)
        write_source(&text, key, kind);
    return text.buffer;
}

/* A file on disk is named by the hash of all that went into it, and holds the binary and then that
 * binary's hash. The disk only saves time, so a file that can't be read, used or written is passed
 * over. */
#include "gpu/kernel_cache.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/file.h"

#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

static const char WHAT[] = "the compiled kernel";

static bool find_path(const el_gpu_device *device, const char *source, char *path) {
    static const char *const places[][2] = {
        {"EINLOOM_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/einloom"}, {"HOME", "/.cache/einloom"}};
    const el_gpu_properties *properties = &device->properties;
    const char *facts[] = {EL_VERSION, properties->name, properties->architecture,
                           properties->compiler};
    uint64_t seed = 0;
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        seed = XXH64(facts[i], strlen(facts[i]), seed);
    XXH128_hash_t hash = XXH128(source, strlen(source), seed);
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *root = getenv(places[i][0]);
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s/kernels/%016" PRIx64 "%016" PRIx64, root,
                            places[i][1], hash.high64, hash.low64) < PATH_MAX;
    }
    return false;
}

static bool write_binary(FILE *file, const void *content) {
    const el_kernel_binary *binary = content;
    uint64_t hash = XXH64(binary->bytes, binary->size, 0);
    return fwrite(binary->bytes, binary->size, 1, file) == 1 &&
           fwrite(&hash, sizeof hash, 1, file) == 1;
}

/* The folders are the user's alone, since what they hold is run. */
static void save(char *path, const el_kernel_binary *binary) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    el_file_replace(path, WHAT, write_binary, binary);
}

static bool load_saved(const el_gpu_device *device, const char *path, const char *name,
                       void **kernel) {
    void *bytes;
    size_t size;
    if (el_file_read(path, WHAT, &bytes, &size) != EINLOOM_OK)
        return false;
    bool loaded = false;
    if (size > sizeof(uint64_t)) {
        size -= sizeof(uint64_t);
        uint64_t hash = XXH64(bytes, size, 0);
        loaded = memcmp(&hash, (char *)bytes + size, sizeof hash) == 0 &&
                 device->driver->load(device->context, bytes, size, name, kernel) == EINLOOM_OK;
    }
    el_free(bytes);
    return loaded;
}

static einloom_status load_or_compile(const el_gpu_device *device, const char *source,
                                      const char *name, void **kernel) {
    char path[PATH_MAX];
    bool has_path = find_path(device, source, path);
    if (has_path && load_saved(device, path, name, kernel))
        return EINLOOM_OK;
    el_kernel_binary binary;
    EL_TRY(
        device->driver->compile(device->context, device->properties.architecture, source, &binary));
    if (has_path)
        save(path, &binary);
    einloom_status status =
        device->driver->load(device->context, binary.bytes, binary.size, name, kernel);
    el_free(binary.bytes);
    el_free(binary.log);
    return status;
}

typedef struct entry {
    const el_gpu_device *device;
    el_kernel_key key;
    void *kernel;
    const struct entry *next;
} entry;

/* The list only grows, at its head, so it is read with no lock. */
static _Atomic(const entry *) loaded;
/* Not among the locks that fork takes: a compiler may itself fork. */
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static bool find(const el_gpu_device *device, const el_kernel_key *key, void **kernel) {
    for (const entry *each = loaded; each; each = each->next) {
        if (each->device == device && memcmp(&each->key, key, sizeof *key) == 0) {
            *kernel = each->kernel;
            return true;
        }
    }
    return false;
}

static einloom_status add(const el_gpu_device *device, const el_kernel_key *key, void **kernel) {
    entry *made = el_alloc(1, sizeof *made);
    char *source = made ? el_kernel_source(key, device->kind) : NULL;
    einloom_status status =
        source ? load_or_compile(device, source, el_kernel_name(key->family), kernel)
               : EINLOOM_ERROR_OUT_OF_MEMORY;
    el_free(source);
    if (status != EINLOOM_OK) {
        el_free(made);
        return status;
    }
    *made = (entry){device, *key, *kernel, loaded};
    loaded = made;
    return EINLOOM_OK;
}

einloom_status el_kernel_get(const el_gpu_device *device, const el_kernel_key *key, void **kernel) {
    EL_TRY(el_gpu_device_check(device));
    if (find(device, key, kernel))
        return EINLOOM_OK;
    pthread_mutex_lock(&adding);
    einloom_status status = find(device, key, kernel) ? EINLOOM_OK : add(device, key, kernel);
    pthread_mutex_unlock(&adding);
    return status;
}

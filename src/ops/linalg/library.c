/* Finding OpenBLAS, and sharing its thread count with its other users. */
#include "ops/linalg/library.h"

#include "base/error.h"
#include "base/locks.h"

#include <dlfcn.h>
#include <einloom/linalg.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

el_routine *el_routines[EL_ROUTINE_COUNT][EINLOOM_C128 + 1];

typedef struct {
    el_routine *routines[EL_ROUTINE_COUNT][EINLOOM_C128 + 1];
    int (*get_threads)(void);
    void (*set_threads)(int threads);
} bindings;

/* All under EL_LOCK_LAPACK. */
static char preferred_path[PATH_MAX];
static int (*get_threads)(void);
static void (*set_threads)(int threads);
static int callers, threads_before;

einloom_status einloom_linalg_prefer_library(const char *path) {
    if (!path || strlen(path) >= sizeof preferred_path)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the library's path is NULL or too long");
    el_lock(EL_LOCK_LAPACK);
    snprintf(preferred_path, sizeof preferred_path, "%s", path);
    el_unlock(EL_LOCK_LAPACK);
    return EINLOOM_OK;
}

/* SciPy's build gives every name a prefix. */
static bool find(void *handle, const char *name, void *function) {
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "scipy_%s", name);
    void *address = dlsym(handle, prefixed);
    if (!address)
        address = dlsym(handle, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* Such a build may have the usual names, and would read and write past each of our integers. */
static bool has_wide_integers(void *handle) {
    char *(*get_config)(void);
    return find(handle, "openblas_get_config", &get_config) && strstr(get_config(), "USE64BITINT");
}

/* Gives NULL, or the reason why the file won't do. */
static const char *bind_file(const char *file, bindings *found) {
    static const char *const stems[EL_ROUTINE_COUNT][2] = {
        [EL_GESDD] = {"gesdd", "gesdd"}, [EL_GESVD] = {"gesvd", "gesvd"},
        [EL_GEQRF] = {"geqrf", "geqrf"}, [EL_ORGQR] = {"orgqr", "ungqr"},
        [EL_GETRF] = {"getrf", "getrf"}, [EL_GETRS] = {"getrs", "getrs"},
        [EL_TRTRS] = {"trtrs", "trtrs"}, [EL_POTRF] = {"potrf", "potrf"},
        [EL_SYEVD] = {"syevd", "heevd"}, [EL_GEEV] = {"geev", "geev"}};
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle && has_wide_integers(handle))
        return "this OpenBLAS has 64-bit integers, and one with 32 is needed";
    bool ok = handle && find(handle, "openblas_get_num_threads", &found->get_threads) &&
              find(handle, "openblas_set_num_threads", &found->set_threads);
    for (int id = 0; ok && id < EL_ROUTINE_COUNT; id++) {
        for (int dtype = EINLOOM_F32; ok && dtype <= EINLOOM_C128; dtype++) {
            char name[16];
            snprintf(name, sizeof name, "%c%s_", "sdcz"[dtype - EINLOOM_F32],
                     stems[id][dtype >= EINLOOM_C64]);
            ok = find(handle, name, &found->routines[id][dtype]);
        }
    }
    if (ok)
        return NULL;
    const char *reason = dlerror();
    return reason ? reason : "no reason given";
}

/* Opens with no lock held: OpenBLAS registers fork handlers, and fork takes our locks. */
static einloom_status load(void) {
    char path[PATH_MAX];
    el_lock(EL_LOCK_LAPACK);
    bool is_loaded = set_threads != NULL;
    if (!is_loaded)
        memcpy(path, preferred_path, sizeof path);
    el_unlock(EL_LOCK_LAPACK);
    if (is_loaded)
        return EINLOOM_OK;
    bindings found = {0};
    bool has_preferred = path[0] && bind_file(path, &found) == NULL;
    const char *reason = has_preferred ? NULL : bind_file("libopenblas.so.0", &found);
    if (reason)
        return EL_FAIL(EINLOOM_ERROR_UNAVAILABLE,
                       "LAPACK is missing: install the system's OpenBLAS (libopenblas-dev), or for "
                       "Python scipy-openblas32 (%s)",
                       reason);
    el_lock(EL_LOCK_LAPACK);
    if (!set_threads) {
        memcpy(el_routines, found.routines, sizeof el_routines);
        get_threads = found.get_threads;
        set_threads = found.set_threads;
    }
    el_unlock(EL_LOCK_LAPACK);
    return EINLOOM_OK;
}

einloom_status el_lapack_enter(int threads) {
    EL_TRY(load());
    el_lock(EL_LOCK_LAPACK);
    if (callers++ == 0) {
        threads_before = get_threads();
        if (threads != threads_before)
            set_threads(threads);
    }
    el_unlock(EL_LOCK_LAPACK);
    return EINLOOM_OK;
}

void el_lapack_leave(void) {
    el_lock(EL_LOCK_LAPACK);
    if (--callers == 0 && get_threads() != threads_before)
        set_threads(threads_before);
    el_unlock(EL_LOCK_LAPACK);
}

/* The default runtime: a stack of guards for each thread, over one default for the process.
 *
 * Each thread holds its own reference to the process's default, and renews it when that changes.
 * So a call finds its runtime with no lock and no write to shared memory. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/locks.h"
#include "runtime/runtime.h"

#include <pthread.h>

struct einloom_runtime_guard {
    einloom_runtime *runtime;
    einloom_runtime_guard *outer;
};

static _Atomic(einloom_runtime *) process_default;

static _Thread_local struct {
    einloom_runtime_guard *innermost;
    einloom_runtime *process_default;
} thread;

/* Its destructor drops a thread's reference when the thread ends. */
static pthread_key_t exit_key;
static bool has_exit_key;

static void on_thread_exit(void *runtime) {
    thread.process_default = NULL;
    einloom_runtime_release(runtime);
}

__attribute__((constructor)) static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static einloom_status renew_reference(void) {
    einloom_runtime *first = NULL;
    if (!process_default)
        EL_TRY(einloom_runtime_create(EINLOOM_RUNTIME_CPU, NULL, &first));
    el_lock(EL_LOCK_DEFAULT_RUNTIME);
    if (!process_default)
        process_default = einloom_runtime_retain(first);
    einloom_runtime *current = einloom_runtime_retain(process_default);
    el_unlock(EL_LOCK_DEFAULT_RUNTIME);
    einloom_runtime_release(first);
    einloom_runtime_release(thread.process_default);
    thread.process_default = current;
    if (has_exit_key)
        pthread_setspecific(exit_key, current);
    return EINLOOM_OK;
}

einloom_status el_runtime_borrow_default(einloom_runtime **runtime) {
    if (thread.innermost) {
        *runtime = thread.innermost->runtime;
        return EINLOOM_OK;
    }
    if (!thread.process_default || thread.process_default != process_default)
        EL_TRY(renew_reference());
    *runtime = thread.process_default;
    return EINLOOM_OK;
}

einloom_status einloom_runtime_current(einloom_runtime **runtime) {
    if (!runtime)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the pointer to receive the runtime is NULL");
    EL_TRY(el_runtime_borrow_default(runtime));
    einloom_runtime_retain(*runtime);
    return EINLOOM_OK;
}

einloom_status einloom_runtime_set_default(einloom_runtime *runtime,
                                           einloom_runtime_guard **guard) {
    if (!runtime || !guard)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the %s is NULL",
                       runtime ? "pointer to receive the guard" : "runtime");
    einloom_runtime_guard *made = el_alloc(1, sizeof *made);
    if (!made)
        return EINLOOM_ERROR_OUT_OF_MEMORY;
    *made = (einloom_runtime_guard){einloom_runtime_retain(runtime), thread.innermost};
    *guard = thread.innermost = made;
    return EINLOOM_OK;
}

einloom_status einloom_runtime_guard_release(einloom_runtime_guard *guard) {
    if (!guard)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the guard is NULL");
    if (guard != thread.innermost)
        return EL_FAIL(EINLOOM_ERROR_STATE, "a guard was released out of order: it is not the "
                                            "innermost one of this thread");
    thread.innermost = guard->outer;
    einloom_runtime_release(guard->runtime);
    el_free(guard);
    return EINLOOM_OK;
}

einloom_status einloom_runtime_set_process_default(einloom_runtime *runtime) {
    if (!runtime)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the runtime is NULL");
    el_lock(EL_LOCK_DEFAULT_RUNTIME);
    einloom_runtime *previous = atomic_exchange(&process_default, einloom_runtime_retain(runtime));
    el_unlock(EL_LOCK_DEFAULT_RUNTIME);
    einloom_runtime_release(previous);
    return EINLOOM_OK;
}

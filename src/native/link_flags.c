/* The linker's arguments for a static operator. */
#include "base/error.h"
#include "base/text.h"
#include "native/resolver.h"

#include <string.h>

/* A plain path has no quotes, so that it also works in a shell's $(...). */
static void add_path(el_text *text, const char *path) {
    const char *plain = "/._-+0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (!path[strspn(path, plain)]) {
        el_text_add(text, "%s", path);
        return;
    }
    el_text_add(text, "'");
    for (; *path; path++)
        el_text_add(text, *path == '\'' ? "'\\%c'" : "%c", *path);
    el_text_add(text, "'");
}

static einloom_status write_flags(const el_resolved *resolved, el_text *text) {
    if (resolved->binary.linkage != EINLOOM_LINKAGE_STATIC)
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT,
                       "it is a shared library, which is loaded; only static ones have link flags");
    add_path(text, resolved->binary.path);
    for (einloom_system_library library = 0; (int)library < EL_LIBRARY_COUNT; library++) {
        if (resolved->manifest->libraries >> library & 1)
            el_text_add(text, " -l%s", einloom_system_library_link_name(library));
    }
    return EINLOOM_OK;
}

einloom_status einloom_manifest_link_flags(const char *path, char *text, int64_t capacity,
                                           int64_t *length) {
    if (capacity < 0 || (capacity > 0 && !text))
        return EL_FAIL(EINLOOM_ERROR_ARGUMENT, "the text is NULL, or its capacity negative");
    el_resolved resolved = {0};
    el_text flags = {text, capacity, 0};
    einloom_status status = el_resolve_files(path, &resolved);
    if (status == EINLOOM_OK)
        status = write_flags(&resolved, &flags);
    if (status == EINLOOM_OK && length)
        *length = flags.length;
    return el_resolved_end(&resolved, status);
}

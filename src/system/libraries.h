/* Finding and loading the system's libraries. Once loaded, one stays as long as the process. */
#ifndef EL_SYSTEM_LIBRARIES_H
#define EL_SYSTEM_LIBRARIES_H

#include <einloom/system.h>
#include <stddef.h>

/* A function, and where its address goes in a struct of function pointers. */
typedef struct {
    const char *name;
    size_t offset;
} el_symbol;

/* Loads the library and fills `functions`. A missing library or function gives
 * EINLOOM_ERROR_UNAVAILABLE and is named. */
einloom_status el_library_bind(einloom_system_library library, const el_symbol *symbols, int count,
                               void *functions);

#endif

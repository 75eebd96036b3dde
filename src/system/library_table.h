/* What is known of each system library before it is found. */
#ifndef EL_SYSTEM_LIBRARY_TABLE_H
#define EL_SYSTEM_LIBRARY_TABLE_H

#include <einloom/system.h>
#include <stddef.h>

enum {
    EL_LIBRARY_COUNT = EINLOOM_LIBRARY_HIPRTC + 1,
    EL_MAX_MAJORS = 2,
    EL_VERSION_BYTES = 64
};

/* The libraries' own version functions. Each gives 0 on success. */
typedef int el_version_number_function(int *version);
typedef int el_version_pair_function(int *major, int *minor);
typedef int el_version_part_function(int part, int *value); /* 0, 1, 2: major, minor, patch */
typedef int el_version_text_function(char *text, size_t capacity);

typedef struct {
    const char *name, *link_name;
    int majors[EL_MAX_MAJORS]; /* of lib<link_name>.so.<major>, newest first; 0 ends the list */
    const char *pip_folder;    /* under nvidia/, in the packages of CUDA 12 */
    const char *version_function;
    /* Fills EL_VERSION_BYTES, unless the function fails. */
    void (*read_version)(void *function, char *version);
} el_library_facts;

extern const el_library_facts el_library_table[EL_LIBRARY_COUNT];

#endif

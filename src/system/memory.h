/* How much memory the process may have. */
#ifndef EL_SYSTEM_MEMORY_H
#define EL_SYSTEM_MEMORY_H

#include <stdint.h>

/* The machine's total, or the lowest limit of the process's control groups if that is less. It is
 * read once, and doesn't depend on what is in use. */
int64_t el_memory_total(void);

/* The lowest limit among the groups that the file `membership` lists and their ancestors, in a
 * hierarchy mounted at `mount`. INT64_MAX if there is none. */
int64_t el_cgroup_memory_limit(const char *membership, const char *mount);

#endif

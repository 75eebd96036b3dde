/* Reads the memory limits of control groups, in version 1 or 2. */
#include "system/memory.h"

#include "base/integers.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An unlimited group holds the word "max". */
static int64_t read_limit(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return INT64_MAX;
    char text[32];
    int64_t limit = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : INT64_MAX;
}

/* A container may see its own group as the root, so folders that are missing are passed over. */
static int64_t lowest_upwards(const char *mount, bool version_1, char *group) {
    int64_t lowest = INT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s/%s", mount, version_1 ? "/memory" : "", group,
                 version_1 ? "memory.limit_in_bytes" : "memory.max");
        lowest = el_min(lowest, read_limit(path));
    }
    return lowest;
}

int64_t el_cgroup_memory_limit(const char *membership, const char *mount) {
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT64_MAX;
    int64_t lowest = INT64_MAX;
    /* Each line is id:controllers:group, and version 2 names no controllers. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || strstr(controllers, "memory"))
            lowest = el_min(lowest, lowest_upwards(mount, *controllers != '\0', group));
    }
    fclose(file);
    return lowest;
}

static int64_t total;

static void inspect(void) {
    int64_t machine = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    total = el_min(machine > 0 ? machine : INT64_MAX,
                   el_cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}

int64_t el_memory_total(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, inspect);
    return total;
}

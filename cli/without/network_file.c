/* Without jansson no network file can be read. */
#include "problem.h"

#include "process.h"

void read_network_file(problem *self, const char *path, bool follows_path) {
    fail("%s: " EL_LEFT_OUT, path);
}

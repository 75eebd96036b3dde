/* How the examples handle a failure. */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <einloom.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(einloom_status status) {
    if (status != EINLOOM_OK) {
        fprintf(stderr, "%s: %s\n", einloom_status_name(status), einloom_last_error());
        exit(EXIT_FAILURE);
    }
}

#endif

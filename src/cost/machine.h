/* The rates of a machine, and the time that work takes at them. */
#ifndef EL_COST_MACHINE_H
#define EL_COST_MACHINE_H

#include "system/cpu_info.h"

typedef struct {
    el_caches caches;
    int threads;
} el_machine;

#endif

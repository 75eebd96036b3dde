/* Settings taken from environment variables. An empty variable counts as unset. */
#ifndef EL_RUNTIME_ENVIRONMENT_H
#define EL_RUNTIME_ENVIRONMENT_H

#include "system/cpu_info.h"

#include <einloom/status.h>

einloom_status el_environment_threads(int *threads);

/* The highest instruction set allowed. */
einloom_status el_environment_isa(el_isa *isa);

#endif

/* Finds the kernels of an instruction set and a type. */
#ifndef EL_CPU_KERNEL_TABLE_H
#define EL_CPU_KERNEL_TABLE_H

#include "cpu/kernels/kernels.h"
#include "system/cpu_info.h"

/* `isa` must be one that this build's architecture has. */
const el_kernels *el_kernels_for(el_isa isa, einloom_dtype dtype);

#endif

/* The time of a kernel, from the device's stated rates and typical latencies. */
#ifndef EL_GPU_MODEL_H
#define EL_GPU_MODEL_H

#include "cost/rates.h"
#include "gpu/driver.h"

typedef struct {
    double blocks;
    double slots;      /* one block's instructions over all its threads, in f32 multiply-adds */
    double waits;      /* one block's trips to memory that can't overlap each other */
    double bytes;      /* to and from memory, with what short runs waste */
    int blocks_a_unit; /* that are resident at once */
} el_gpu_work;

double el_gpu_seconds(const el_gpu_properties *device, el_gpu_work work);

/* What one multiply-add in this type costs. */
double el_gpu_slots(const el_gpu_properties *device, einloom_dtype compute);

/* The bytes that move for `elements` that are touched in runs of `run` neighbours. */
double el_gpu_traffic(double elements, einloom_dtype dtype, int64_t run);

el_peak_rates el_gpu_peak_rates(const el_gpu_properties *device);

#endif

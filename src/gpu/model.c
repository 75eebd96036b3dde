/* A kernel takes a launch, and then the longest of its arithmetic, its traffic and its waits. */
#include "gpu/model.h"

#include "base/integers.h"

#include <math.h>

static const double LAUNCH_SECONDS = 3e-6, WAIT_SECONDS = 5e-7;
/* Memory is fetched in sectors. */
static const double SECTOR_BYTES = 32;

static double slots_a_second(const el_gpu_properties *device) {
    /* Compute units have 64 or 128 lanes, and a processor's vectors about 16. */
    return (device->is_cpu ? 16 : 96) * device->clock_hertz;
}

static double bandwidth(const el_gpu_properties *device) {
    const double typical_bytes_a_cycle = 8;
    return device->bytes_per_second > 0
               ? 0.85 * device->bytes_per_second
               : typical_bytes_a_cycle * device->units * device->clock_hertz;
}

double el_gpu_seconds(const el_gpu_properties *device, el_gpu_work work) {
    double turns = ceil(work.blocks / device->units);
    double arithmetic = turns * work.slots / slots_a_second(device);
    double waiting = ceil(turns / work.blocks_a_unit) * work.waits * WAIT_SECONDS;
    double traffic = work.bytes / bandwidth(device);
    /* They don't overlap perfectly, and that also breaks ties. */
    return LAUNCH_SECONDS + 0.8 * el_most(arithmetic, el_most(waiting, traffic)) +
           0.2 * (arithmetic + waiting + traffic);
}

double el_gpu_slots(const el_gpu_properties *device, einloom_dtype compute) {
    if (el_dtype_is_integer(compute))
        return compute == EINLOOM_I32 ? 2 : 8;
    return (el_dtype_real(compute) == EINLOOM_F64 ? device->singles_per_double : 1) *
           (el_dtype_is_complex(compute) ? 4 : 1);
}

double el_gpu_traffic(double elements, einloom_dtype dtype, int64_t run) {
    return elements * el_most(el_dtype_size(dtype), SECTOR_BYTES / (double)run);
}

el_peak_rates el_gpu_peak_rates(const el_gpu_properties *device) {
    return (el_peak_rates){device->units * slots_a_second(device) / device->singles_per_double,
                           bandwidth(device), 1 / LAUNCH_SECONDS};
}

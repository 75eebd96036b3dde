/* Our declarations of OpenCL against Khronos's header. Compiling this is the test. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include "gpu/drivers/opencl_api.h"

#include <type_traits>

#define SAME_FUNCTION(result, name, ...) \
    static_assert(std::is_same_v<decltype(&name), result (*)(__VA_ARGS__)>, #name);
#define SAME_CONSTANT(value, name) static_assert((value) == (name), #name);

EL_OPENCL_FUNCTIONS(SAME_FUNCTION)
EL_OPENCL_STATUSES(SAME_CONSTANT)
EL_OPENCL_CONSTANTS(SAME_CONSTANT)

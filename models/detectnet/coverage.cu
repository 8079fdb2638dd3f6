#include <fovea/core/kernels/launch.cuh>
#include <fovea/models/detectnet/coverage_kernel.h>

namespace fovea::kernels {

template void launch_each(const Coverage&, int64_t, void*);

}  // namespace fovea::kernels

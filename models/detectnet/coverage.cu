#include <fovea/core/kernels/launch.cuh>
#include <fovea/models/detectnet/coverage_kernel.h>

namespace fovea::kernels {

FOVEA_RUNS_EACH(Coverage)

}  // namespace fovea::kernels

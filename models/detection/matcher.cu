#include <fovea/core/kernels/launch.cuh>
#include <fovea/models/detection/matcher_kernel.h>

namespace fovea::kernels {

FOVEA_RUNS_EACH(FindBestAnchors)
FOVEA_RUNS_EACH(MatchAnchors)

}  // namespace fovea::kernels

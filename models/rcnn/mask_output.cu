#include <fovea/core/kernels/launch.cuh>
#include <fovea/models/rcnn/mask_output_kernel.h>

namespace fovea::kernels {

#define FOVEA_MASK_KERNELS(...)              \
  FOVEA_RUNS_BLOCKS(MaskLogits<__VA_ARGS__>) \
  FOVEA_RUNS_BLOCKS(MaskLogitsBackward<__VA_ARGS__>)

FOVEA_FOR_EACH_PACK(FOVEA_MASK_KERNELS)

}  // namespace fovea::kernels

#include <fovea/core/kernels/launch.cuh>
#include <fovea/core/kernels/layer_norm.h>

namespace fovea::kernels {

#define FOVEA_ROW_KERNELS(Input, Output)                     \
  FOVEA_RUNS_BLOCKS(NormalizeRows<Input, Output, 4>)         \
  FOVEA_RUNS_BLOCKS(NormalizeRows<Input, Output, 8>)         \
  FOVEA_RUNS_BLOCKS(NormalizeRowsBackward<Input, Output, 4>) \
  FOVEA_RUNS_BLOCKS(NormalizeRowsBackward<Input, Output, 8>)

FOVEA_ROW_KERNELS(float, Half)
FOVEA_ROW_KERNELS(Half, Half)
FOVEA_ROW_KERNELS(float, BFloat16)
FOVEA_ROW_KERNELS(BFloat16, BFloat16)

}  // namespace fovea::kernels

#include <fovea/core/kernels/channel_line.h>
#include <fovea/core/kernels/launch.cuh>

namespace fovea::kernels {

#define FOVEA_LINE_KERNELS(...)                    \
  FOVEA_RUNS_BLOCKS(SumDistances<__VA_ARGS__>)     \
  FOVEA_RUNS_BLOCKS(ApplyLines<__VA_ARGS__>)       \
  FOVEA_RUNS_BLOCKS(SumLineGradients<__VA_ARGS__>) \
  FOVEA_RUNS_BLOCKS(SpreadLineGradients<__VA_ARGS__>)

FOVEA_FOR_EACH_PACK(FOVEA_LINE_KERNELS)
FOVEA_RUNS_BLOCKS(FinishMoments)
FOVEA_RUNS_EACH(MergeMoments)
FOVEA_RUNS_BLOCKS(FinishParameterGradients)

}  // namespace fovea::kernels

#include <fovea/core/kernels/bitmask_nms.h>
#include <fovea/core/kernels/launch.cuh>
#include <fovea/core/kernels/nms.h>
#include <fovea/core/kernels/packed_roi_align.h>
#include <fovea/core/kernels/roi_align.h>

namespace fovea::kernels {

FOVEA_RUNS_EACH(RoiAlignForward<float>)
FOVEA_RUNS_EACH(RoiAlignForward<double>)
FOVEA_RUNS_EACH(RoiAlignBackward<float>)
FOVEA_RUNS_EACH(RoiAlignBackward<double>)
FOVEA_RUNS_BLOCKS(Nms<float>)
FOVEA_RUNS_BLOCKS(Nms<double>)

#define FOVEA_POOLING_KERNEL(...) FOVEA_RUNS_EACH(PoolPacks<__VA_ARGS__>)

FOVEA_FOR_EACH_PACK(FOVEA_POOLING_KERNEL)
FOVEA_RUNS_EACH(SpreadBins<float>)
FOVEA_RUNS_EACH(SpreadBins<Half>)
FOVEA_RUNS_EACH(SpreadBins<BFloat16>)
FOVEA_RUNS_BLOCKS(MarkOverlaps)
FOVEA_RUNS_BLOCKS(KeepUnmarked)

}  // namespace fovea::kernels

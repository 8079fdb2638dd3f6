#include <fovea/core/kernels/launch.cuh>
#include <fovea/core/kernels/nms.h>
#include <fovea/core/kernels/roi_align.h>

namespace fovea::kernels {

template void launch_each(const RoiAlignForward<float>&, int64_t, void*);
template void launch_each(const RoiAlignForward<double>&, int64_t, void*);
template void launch_each(const RoiAlignBackward<float>&, int64_t, void*);
template void launch_each(const RoiAlignBackward<double>&, int64_t, void*);
template void launch_blocks(const Nms<float>&, int64_t, void*);
template void launch_blocks(const Nms<double>&, int64_t, void*);

}  // namespace fovea::kernels

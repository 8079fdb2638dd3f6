#pragma once

// The fused kernels of the shared layers. Their trials are in fused_kernels.cpp.

#include <fovea/core/fused/fused_kernel.h>

namespace fovea {

extern const fused::FusedKernel batch_norm_kernel;
/// For statistics over several ranks or over some samples, where the twin is far slower than LibTorch's own norm.
extern const fused::FusedKernel partial_batch_norm_kernel;
extern const fused::FusedKernel bias_kernel;
extern const fused::FusedKernel layer_norm_kernel;
extern const fused::FusedKernel add_resized_kernel;
extern const fused::FusedKernel pixel_likelihoods_kernel;
extern const fused::FusedKernel bitmask_nms_kernel;
extern const fused::FusedKernel roi_align_kernel;
extern const fused::FusedKernel weight_cast_kernel;

}  // namespace fovea

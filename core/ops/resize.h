#pragma once

#include <ATen/ATen.h>

namespace fovea {

// Both keep the maps' type. CUDA's autocast would make an FP32 copy of them, and an FP32 result.

/// Resizes [batch, channels, height, width] bilinearly, taking pixels as squares and not as points.
at::Tensor resize_bilinear(const at::Tensor& maps, int64_t height, int64_t width);

at::Tensor resize_nearest(const at::Tensor& maps, int64_t height, int64_t width);

}  // namespace fovea

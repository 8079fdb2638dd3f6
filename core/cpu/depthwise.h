#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::cpu {

/// Whether `weight` is [channels, 1, 3, 3] or [channels, 1, 5, 5] for this map.
bool suits_depthwise(const at::Tensor& map, const at::Tensor& weight);

/// A convolution of each channel by itself, padded by half the kernel. `bias` may be undefined.
at::Tensor depthwise(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias, int64_t stride);

}  // namespace fovea::cpu

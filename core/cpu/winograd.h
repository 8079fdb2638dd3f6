#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::cpu {

/// Whether a convolution of stride 1 is 3 x 3 between multiples of 64 channels, on a map that keeps every thread busy.
bool suits_winograd(const at::Tensor& map, const at::Tensor& weight);

/// That convolution, padded by 1, with a quarter of the multiplications. `bias` may be undefined.
at::Tensor convolve_by_winograd(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias);

}  // namespace fovea::cpu

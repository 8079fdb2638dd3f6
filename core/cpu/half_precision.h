#pragma once

#include <optional>

#include <ATen/core/Tensor.h>

namespace fovea::cpu {

/// The half-precision type that autocast gives a convolution of `map`, if this CPU has no instructions for it.
/// LibTorch then multiplies element by element, about ten times slower than in FP32.
std::optional<at::ScalarType> emulated_half_type(const at::Tensor& map);

/// FP32 that holds only values of the type `half`. Products of those, summed in FP32, are what half-precision hardware
/// computes. The gradient is rounded likewise.
inline at::Tensor rounded_to(at::ScalarType half, const at::Tensor& tensor) {
  return tensor.defined() ? tensor.to(half).to(at::kFloat) : tensor;
}

}  // namespace fovea::cpu

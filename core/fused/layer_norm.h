#pragma once

#include <ATen/ATen.h>

namespace fovea::fused {

/// Whether `layer_norm` takes such an input for such an output.
bool suits_layer_norm(const at::Tensor& input, at::ScalarType output_type);

/// Normalises the last dimension in FP32, and rounds the result once. `weight` and `bias` are FP32.
at::Tensor layer_norm(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, double eps,
                      at::ScalarType output_type);

/// input + factors * branch, and then its `layer_norm`. `input` is FP32, and `branch` has its shape and the output's
/// type. `factors` has a value for each index of the first dimension, or is undefined.
std::array<at::Tensor, 2> add_and_layer_norm(const at::Tensor& input, const at::Tensor& branch,
                                             const at::Tensor& factors, const at::Tensor& weight,
                                             const at::Tensor& bias, double eps);

}  // namespace fovea::fused

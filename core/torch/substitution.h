#pragma once

#include <functional>

#include <ATen/core/Tensor.h>

namespace fovea::libtorch {

struct LayerOperands {
  at::Tensor input;
  at::Tensor weight;
};

/// Gives other values of the same shapes and types. `filter_dim` is the weight's dimension of output channels.
using Substitution = std::function<LayerOperands(const LayerOperands& given, int64_t filter_dim)>;

/// Runs `work`. Each conv2d, conv_transpose2d and linear that it calls on this thread, from whichever module, computes
/// with the values that `substitution` gives. Their gradients go to the given operands unchanged.
void with_substituted_operands(const Substitution& substitution, const std::function<void()>& work);

}  // namespace fovea::libtorch

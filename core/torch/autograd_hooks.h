#pragma once

#include <functional>

#include <ATen/core/Tensor.h>
#include <torch/csrc/autograd/edge.h>

namespace fovea::libtorch {

/// While one lives, `action` is called each time that a backward pass has added to a parameter's gradient.
class GradientHook {
 public:
  GradientHook(const at::Tensor& parameter, std::function<void()> action);
  ~GradientHook();
  GradientHook(const GradientHook&) = delete;
  GradientHook& operator=(const GradientHook&) = delete;

 private:
  decltype(torch::autograd::Edge::function) accumulator_;  ///< the kind of pointer differs between releases
  uintptr_t key_;
};

/// Calls `action` before the backward pass of the operator that gave `result`, and again after it. Nothing happens for
/// a result without a gradient.
void around_backward_of(const at::Tensor& result, const std::function<void()>& action);

}  // namespace fovea::libtorch

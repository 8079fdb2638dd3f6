#pragma once

#include <fovea/core/ops/batch_norm.h>

namespace fovea::experimental {

/// A convolution named "0", then a batch norm named "1" or else a bias, then an activation.
class ConvBlock : public Layer {
 public:
  ConvBlock(ConvShape shape, bool batch_norm, Activation activation) : activation_(activation) {
    shape.bias = !batch_norm;
    convolution = child<Conv2d>("0", shape);
    if (batch_norm) norm_ = child<BatchNorm>("1", shape.out, activation);
  }

  at::Tensor forward(const at::Tensor& input) override { return forward_valid(input, {}); }
  /// `valid` is as BatchNorm takes it.
  at::Tensor forward_valid(const at::Tensor& input, const at::Tensor& valid) {
    return norm_ ? norm_->forward_valid(convolution->forward(input), valid)
                 : convolution->forward_activated(input, activation_);
  }

  std::shared_ptr<Conv2d> convolution;

 private:
  std::shared_ptr<BatchNorm> norm_;
  Activation activation_;
};

}  // namespace fovea::experimental

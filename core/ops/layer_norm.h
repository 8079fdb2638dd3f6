#pragma once

#include <fovea/core/ops/layer.h>

namespace fovea::experimental {

/// Normalises the last dimension.
class LayerNorm : public Layer {
 public:
  explicit LayerNorm(int64_t width, double eps = 1e-5)
      : weight_(register_parameter("weight", at::ones({width}))),
        bias_(register_parameter("bias", at::zeros({width}))),
        eps_(eps) {}

  at::Tensor forward(const at::Tensor& input) override {
    return at::layer_norm(input, weight_.sizes(), weight_, bias_, eps_);
  }

 private:
  at::Tensor weight_;
  at::Tensor bias_;
  double eps_;
};

}  // namespace fovea::experimental

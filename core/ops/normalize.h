#pragma once

#include <array>

#include <fovea/core/ops/layer.h>

namespace fovea {

/// RGB in 0..255, uint8 or floating, to (value / 255 - mean) / deviation in the weights' type.
class Normalize : public Layer {
 public:
  /// Both are on the 0..1 scale.
  Normalize(const std::array<double, 3>& mean, const std::array<double, 3>& deviation);
  at::Tensor forward(const at::Tensor& images) override;

 private:
  at::Tensor mean_;  ///< [1, 3, 1, 1], on the 0..255 scale
  at::Tensor deviation_;
};

}  // namespace fovea

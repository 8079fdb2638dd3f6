#pragma once

#include <array>

#include <fovea/core/ops/layer.h>

namespace fovea {

/// RGB in 0..255, uint8 or floating, to (value / 255 - mean) / deviation in the weights' type.
class Normalize : public Layer {
 public:
  /// Both are on the 0..1 scale. With `grey`, all three channels first become the image's luma.
  Normalize(const std::array<double, 3>& mean, const std::array<double, 3>& deviation, bool grey = false);
  at::Tensor forward(const at::Tensor& images) override;

 private:
  at::Tensor mean_;  ///< [1, 3, 1, 1], on the 0..255 scale
  at::Tensor deviation_;
  bool grey_;
};

/// ITU-R BT.601's shares of red, green and blue.
inline constexpr std::array luma_shares{0.299, 0.587, 0.114};

/// From floating RGB, [batch, 3, height, width], to [batch, 1, height, width].
at::Tensor luma_of(const at::Tensor& rgb);

}  // namespace fovea

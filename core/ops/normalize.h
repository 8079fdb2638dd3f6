#pragma once

#include <array>

#include <fovea/core/ops/layer.h>

namespace fovea {

/// RGB in 0..255, uint8 or floating, to (value / 255 - mean) / deviation in the weights' type.
class Normalize : public Layer {
 public:
  /// Both are on the 0..1 scale. With `grey`, all three channels first become the image's luma.
  Normalize(const std::array<double, 3>& mean, const std::array<double, 3>& deviation, bool grey = false);
  /// For `model.bands`. The three values repeat over the bands, and a single band becomes three channels.
  static std::shared_ptr<Normalize> of_bands(const std::array<double, 3>& mean, const std::array<double, 3>& deviation,
                                             int64_t bands);

  int64_t input_channels() const { return bands_.value_or(3); }
  at::Tensor forward(const at::Tensor& images) override;

 private:
  at::Tensor mean_;  ///< [1, 3, 1, 1], on the 0..255 scale
  at::Tensor deviation_;
  bool grey_;
  std::optional<int64_t> bands_;
};

/// ITU-R BT.601's shares of red, green and blue.
inline constexpr std::array luma_shares{0.299, 0.587, 0.114};

/// From floating RGB, [batch, 3, height, width], to [batch, 1, height, width].
at::Tensor luma_of(const at::Tensor& rgb);

namespace experimental {

/// Of the images that a network takes: those of its Normalize, or 3 where it has none.
int64_t input_channels_of(const torch::nn::Module& network);

/// A first layer's filters for RGB, [out, 3, height, width], made to fit `channels` as timm does it: they repeat, and
/// shrink so that a grey image gives about the same sum.
at::Tensor filters_for_channels(const at::Tensor& filters, int64_t channels);

}  // namespace experimental

}  // namespace fovea

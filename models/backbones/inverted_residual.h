#pragma once

#include <fovea/core/model/weight_layout.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/ops/conv_norm_chain.h>
#include <fovea/core/ops/dropout.h>

namespace fovea {

/// The three families differ in their squeeze-and-excitation, and in how torchvision names a block's parts.
enum class MobileFamily { mobilenet_v2, mobilenet_v3, efficientnet };

struct InvertedResidualShape {
  int64_t kernel = 3;
  int64_t expanded = 0;
  int64_t out = 0;
  int64_t stride = 1;
  int64_t squeezed = 0;  ///< the width of the squeeze-and-excitation; 0 for none
  Activation activation = Activation::relu6;
};

/// Expand, filter depthwise, optionally reweight the channels, and project.
class InvertedResidual : public Layer {
 public:
  InvertedResidual(MobileFamily family, int64_t in, const InvertedResidualShape& shape, double drop_path);
  at::Tensor forward(const at::Tensor& input) override;

  /// The two halves of `forward`, for a block that expands and has no shortcut.
  at::Tensor expand(const at::Tensor& input);
  at::Tensor filter_and_project(const at::Tensor& expanded);
  int64_t expanded_width() const { return body_->parameters().front().size(0); }

  /// Relative to this block.
  const std::vector<Rename>& timm_names() const { return timm_names_; }

 private:
  class SqueezeExcitation;

  /// From the depthwise convolution to the projection.
  void add_filter_and_projection(detail::ConvNormChain& chain) const;

  std::vector<detail::ChainStep> steps_;
  std::shared_ptr<SqueezeExcitation> excitation_;  ///< may be null
  std::shared_ptr<Sequence> body_;
  std::shared_ptr<Dropout> drop_path_;  ///< only where there is a shortcut
  std::vector<Rename> timm_names_;
};

}  // namespace fovea

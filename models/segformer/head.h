#pragma once

#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/ops/dropout.h>
#include <fovea/models/backbones/backbone.h>

namespace fovea {

/// SegFormer's all-MLP head on the feature maps from stride 4 up.
///
/// As published, it projects each map, upsamples all to the finest, concatenates them and fuses them with a 1x1
/// convolution. All of that is linear, and upsampling commutes with 1x1 convolutions. So each projection is multiplied
/// by its slice of the fusing weights first and applied at its map's own size, and the results are upsampled and added.
/// The parameters, the function and its gradients are the published ones.
class SegFormerHead : public torch::nn::Module {
 public:
  SegFormerHead(const std::vector<FeatureShape>& features, int64_t width, double dropout, int64_t classes);

  /// Logits, [batch, classes, height / 4, width / 4].
  at::Tensor forward(const std::vector<at::Tensor>& features);

  /// From its own names to those of Hugging Face and of the original code.
  std::vector<Rename> aliases() const;

 private:
  std::vector<std::shared_ptr<Linear>> projections_;  ///< finest first
  std::shared_ptr<Conv2d> fuse_;                      ///< takes the coarsest first
  std::shared_ptr<BatchNorm> norm_;
  std::shared_ptr<Dropout> dropout_;
  std::shared_ptr<Conv2d> output_;
};

}  // namespace fovea

#pragma once

#include <fovea/core/ops/conv_block.h>
#include <fovea/core/spec/options.h>
#include <fovea/models/backbones/backbone.h>

namespace fovea::experimental {

struct FpnOptions {
  int64_t width = 256;
  int64_t min_stride = 4;
  std::optional<int64_t> single_stride;
  bool batch_norm = false;

  void declare(Fields& fields);
};

/// The feature pyramid of Lin et al., 2017. It takes the backbone's maps from `min_stride` on, and gives each the same
/// width with a 1x1 convolution. From the coarsest down, each is enlarged and added to the next, so that fine levels
/// know what coarse ones have recognised. A 3x3 convolution of each sum is that level.
class Fpn : public torch::nn::Module {
 public:
  Fpn(const std::vector<FeatureShape>& backbone, const FpnOptions& options);

  /// From all of the backbone's maps to the levels, finest first.
  std::vector<at::Tensor> forward(std::vector<at::Tensor> maps);
  const std::vector<int64_t>& strides() const { return strides_; }
  /// The levels that RoIs read. A pyramid has one more, which only subsamples the one before it.
  size_t pooled_levels() const { return laterals_.size(); }

 private:
  std::vector<int64_t> strides_;
  std::vector<std::shared_ptr<ConvBlock>> laterals_;
  std::vector<std::shared_ptr<ConvBlock>> outputs_;
};

}  // namespace fovea::experimental

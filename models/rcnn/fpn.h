#pragma once

#include <fovea/models/backbones/backbone.h>
#include <fovea/models/rcnn/conv_block.h>
#include <fovea/models/rcnn/options.h>

namespace fovea {

/// The feature pyramid of Lin et al., 2017.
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

}  // namespace fovea

#pragma once

#include <fovea/models/backbones/backbone.h>

namespace fovea {

/// A backbone of many like blocks and no batch norm. It freezes block by block, and resizes its maps to the strides
/// that a head wants, so that its weights always do what they were trained to.
class BlockBackbone : public Backbone {
 public:
  std::vector<FeatureShape> feature_shapes() const override { return shapes_; }
  std::vector<std::vector<at::Tensor>> parameters_by_layer() const override { return by_block_; }
  void freeze_stages(int64_t count) override;
  void limit_stride(int64_t stride) override;

 protected:
  /// `maps` at the declared strides, for an input of this size.
  std::vector<at::Tensor> at_their_strides(std::vector<at::Tensor> maps, int64_t height, int64_t width) const;

  std::vector<FeatureShape> shapes_;
  /// What comes before a block counts as that block's, and what comes after the last as the last one's.
  std::vector<std::vector<at::Tensor>> by_block_;
};

}  // namespace fovea

#pragma once

#include <fovea/models/backbones/backbone.h>

namespace fovea {

/// Configuration D of Simonyan and Zisserman, "Very Deep Convolutional Networks". Each stage ends in its pooling.
class Vgg16 : public Backbone {
 public:
  Vgg16();

  std::vector<at::Tensor> forward(const at::Tensor& images) override;
  std::vector<FeatureShape> feature_shapes() const override;
  bool use_tap(FeatureTap tap) override;

 private:
  bool taps_before_pooling_ = false;
};

}  // namespace fovea

#pragma once

#include <fovea/models/backbones/backbone.h>

namespace fovea {

/// The maps that SSD's heads read: some of the backbone's, and those of the extra layers after it.
class SsdFeatures : public torch::nn::Module {
 public:
  virtual std::vector<at::Tensor> forward(const Backbone& backbone, const at::Tensor& images) = 0;

  const std::vector<int64_t>& channels() const { return channels_; }

 protected:
  std::vector<int64_t> channels_;
};

/// The backbone's maps from `min_stride` on, then blocks that halve the size until there are `levels` maps. With `lite`
/// those are separable, and an inverted-residual backbone gives its last expansion at stride 16, as in SSDLite.
std::shared_ptr<SsdFeatures> make_ssd_features(const Backbone& backbone, bool lite, int64_t min_stride, size_t levels);

/// The six maps of the SSD paper, on VGG-16.
std::shared_ptr<SsdFeatures> make_vgg_ssd_features();

}  // namespace fovea

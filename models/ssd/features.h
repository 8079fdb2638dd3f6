#pragma once

#include <fovea/models/backbones/backbone.h>
#include <fovea/models/ssd/options.h>

namespace fovea {

/// The maps that SSD's heads read: some of the backbone's, and those of the extra layers after it.
class SsdFeatures : public torch::nn::Module {
 public:
  /// From all of the backbone's maps.
  virtual std::vector<at::Tensor> forward(std::vector<at::Tensor> maps) = 0;

  const std::vector<int64_t>& channels() const { return channels_; }

 protected:
  std::vector<int64_t> channels_;
};

/// The backbone's maps from `min_stride` on, then blocks that halve the size until each level of anchors has a map.
/// With `lite` those are separable, and a backbone that can gives its last expansion, as in SSDLite. `options` must be
/// resolved.
std::shared_ptr<SsdFeatures> make_ssd_features(Backbone& backbone, const experimental::SsdOptions& options);

/// The six maps of the SSD paper, on VGG-16.
std::shared_ptr<SsdFeatures> make_original_ssd_features(Backbone& backbone);

}  // namespace fovea

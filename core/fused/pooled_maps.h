#pragma once

#include <memory>
#include <vector>

#include <fovea/core/fused/roi_bins.h>

namespace fovea::fused {

/// Feature maps from which RoIAlign pools in their own type, any number of times. All those poolings add their
/// gradients to one set of FP32 maps, which is rounded once.
class PooledMaps {
 public:
  /// They have one type, batch and number of channels.
  explicit PooledMaps(const std::vector<at::Tensor>& maps);

  /// [count, channels, size, size], channels-last. The RoIs are FP32.
  at::Tensor pool(const RoiRequest& request) const;

  struct GradientSums;

 private:
  std::vector<at::Tensor> maps_;
  std::shared_ptr<GradientSums> sums_;
  at::Tensor link_;  ///< empty; it makes autograd finish every pooling before it hands the sums on
};

}  // namespace fovea::fused

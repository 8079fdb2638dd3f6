#pragma once

#include <memory>

#include <fovea/core/ops/roi_align.h>

namespace fovea {

namespace fused {
class PooledMaps;
}

/// Pools from the same maps several times, as the heads of a two-stage detector do.
class RoiPooler {
 public:
  explicit RoiPooler(const std::vector<at::Tensor>& maps);

  /// As `roi_align`, but the result may have the maps' own type.
  at::Tensor pool(const at::Tensor& rois, const at::Tensor& images, const at::Tensor& levels,
                  const RoiAlignOptions& options) const;

 private:
  std::vector<at::Tensor> maps_;  ///< at least FP32 where `fused_` is null
  std::shared_ptr<fused::PooledMaps> fused_;
};

}  // namespace fovea

#include <fovea/core/fused/pooled_maps.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/fused_kernels.h>
#include <fovea/core/ops/roi_pooler.h>

namespace fovea {

RoiPooler::RoiPooler(const std::vector<at::Tensor>& maps) : maps_(maps) {
  const auto suits_kernel = [&](const at::Tensor& map) {
    return roi_align_kernel.serves(map) && fused::is_channels_last(map) && fused::has_small_offsets(map.numel()) &&
           map.dtype() == maps[0].dtype() && map.sizes().slice(0, 2) == maps[0].sizes().slice(0, 2);
  };
  if (!maps.empty() && maps.size() <= kernels::max_levels && std::ranges::all_of(maps, suits_kernel)) {
    fused_ = std::make_shared<fused::PooledMaps>(maps);
  } else {
    for (at::Tensor& map : maps_) map = at_least_float(map);
  }
}

at::Tensor RoiPooler::pool(const at::Tensor& rois, const at::Tensor& images, const at::Tensor& levels,
                           const RoiAlignOptions& options) const {
  if (!fused_ || !fused::has_small_offsets(rois.size(0) * maps_[0].size(1) * options.size * options.size))
    return roi_align(maps_, rois, images, levels, options);
  return fused_->pool({.rois = rois.detach().to(at::kFloat),
                       .images = images,
                       .levels = levels,
                       .scales = options.scales,
                       .size = options.size,
                       .samples = options.samples});
}

}  // namespace fovea

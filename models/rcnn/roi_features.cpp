#include <fovea/core/ops/roi_align.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/rcnn/roi_features.h>

namespace fovea {

at::Tensor images_of_rows(const at::Tensor& boxes) {
  return at::arange(boxes.size(0), boxes.options().dtype(at::kLong)).unsqueeze(1).expand({-1, boxes.size(1)}).flatten();
}

at::Tensor without_padding(const at::Tensor& levels, const LiveRows& rows) {
  return rows.valid().defined() ? at::where(rows.valid(), levels, -1) : levels;
}

at::Tensor Pyramid::pool(const at::Tensor& boxes, const LiveRows& rows, int64_t size) const {
  const at::Tensor rois = rows.select(boxes.flatten(0, 1));
  const at::Tensor areas = box_areas(rois);
  at::Tensor levels = at::zeros_like(areas, at::kLong);
  RoiAlignOptions align{.scales = {}, .size = size, .samples = options.samples};
  for (const int64_t stride : strides) {
    // A hair less, so that a box of exactly that side is not at the mercy of rounding.
    const double least_side = options.canonical_size * static_cast<double>(stride) / 16 * std::exp2(-1e-6);
    if (!align.scales.empty()) levels = levels + (areas >= least_side * least_side);
    align.scales.push_back(1 / static_cast<double>(stride));
  }
  return maps.pool(rois, rows.select(images_of_rows(boxes)), without_padding(levels, rows), align);
}

RoiTower::RoiTower(int64_t channels, const std::vector<int64_t>& widths, bool batch_norm) : width_(channels) {
  for (const int64_t width : widths)
    blocks_.push_back(append<ConvBlock>(ConvShape{.in = std::exchange(width_, width), .out = width, .kernel = 3},
                                        batch_norm, Activation::relu));
}

at::Tensor RoiTower::forward_valid(at::Tensor features, const at::Tensor& valid) {
  for (const auto& block : blocks_) features = block->forward_valid(features, valid);
  return features;
}

}  // namespace fovea

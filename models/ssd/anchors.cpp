#include <fovea/models/detection/boxes.h>
#include <fovea/models/ssd/anchors.h>

namespace fovea {

SsdAnchors::SsdAnchors(const experimental::SsdAnchorOptions& options) : options_(options) {
  for (size_t level = 0; level < options.levels(); ++level)
    sizes_.push_back(register_buffer(std::to_string(level), options.sizes(level)));
}

// They are made in shares of the input, and so rounded as torchvision's are: a small object has the same IoU with many
// anchors, and rounding picks its best.
at::Tensor SsdAnchors::over(const std::vector<at::Tensor>& maps, double height, double width) const {
  const double shorter_side = std::min(height, width);
  std::vector<at::Tensor> anchors;
  for (size_t level = 0; level < maps.size(); ++level) {
    const auto centres = [&](int64_t cells, double pixels) {
      const double cells_across = options_.steps.empty() ? static_cast<double>(cells) : pixels / options_.steps[level];
      return (at::arange(cells, sizes_[level].options()) + options_.offset) / cells_across;
    };
    const at::Tensor shares = scale_boxes(sizes_[level], shorter_side / height, shorter_side / width).clamp_max(1);
    anchors.push_back(grid_anchors(shares, centres(maps[level].size(2), height), centres(maps[level].size(3), width)));
  }
  return scale_boxes(at::cat(anchors), height, width);
}

}  // namespace fovea

#include <fovea/core/model/tensors.h>
#include <fovea/models/detection/boxes.h>

namespace fovea {

namespace {

/// x and y in the last dimension.
at::Tensor near_corners(const at::Tensor& boxes) { return boxes.narrow(-1, 0, 2); }
at::Tensor far_corners(const at::Tensor& boxes) { return boxes.narrow(-1, 2, 2); }
at::Tensor sides_of(const at::Tensor& boxes) { return far_corners(boxes) - near_corners(boxes); }
at::Tensor centres_of(const at::Tensor& boxes) { return near_corners(boxes) + 0.5 * sides_of(boxes); }

/// A tensor of the numbers would have to be copied to the device, which waits.
at::Tensor for_each_column(const at::Tensor& values,
                           const std::function<at::Tensor(const at::Tensor&, size_t)>& change) {
  std::vector<at::Tensor> columns = values.unbind(-1);
  for (size_t index = 0; index < columns.size(); ++index) columns[index] = change(columns[index], index);
  return at::stack(columns, -1);
}

}  // namespace

at::Tensor box_areas(const at::Tensor& boxes) {
  const at::Tensor sides = sides_of(boxes);
  return sides.select(-1, 0) * sides.select(-1, 1);
}

at::Tensor shared_areas(const at::Tensor& first, const at::Tensor& second) {
  const auto along = [&](int64_t axis) {
    const auto edge = [](const at::Tensor& boxes, int64_t index, int64_t dim) {
      return boxes.select(-1, index).contiguous().unsqueeze(dim);
    };
    return at::minimum(edge(first, axis + 2, -1), edge(second, axis + 2, -2))
        .sub_(at::maximum(edge(first, axis, -1), edge(second, axis, -2)))
        .clamp_min_(0);
  };
  return along(0).mul_(along(1));
}

at::Tensor clip_boxes(const at::Tensor& boxes, int64_t height, int64_t width) {
  return for_each_column(
      boxes, [&](const at::Tensor& edge, size_t index) { return edge.clamp(0, index % 2 == 0 ? width : height); });
}

at::Tensor scale_boxes(const at::Tensor& boxes, double along_y, double along_x) {
  return for_each_column(
      boxes, [&](const at::Tensor& edge, size_t index) { return edge * (index % 2 == 0 ? along_x : along_y); });
}

at::Tensor is_at_least(const at::Tensor& boxes, double size) { return sides_of(boxes).amin(-1) >= size; }

at::Tensor BoxCoder::encode(const at::Tensor& boxes, const at::Tensor& anchors) const {
  const at::Tensor sides = sides_of(anchors);
  const at::Tensor codes =
      at::cat({(centres_of(boxes) - centres_of(anchors)) / sides, (sides_of(boxes) / sides).log()}, -1);
  return for_each_column(codes, [&](const at::Tensor& code, size_t index) { return code * weights[index]; });
}

at::Tensor BoxCoder::decode(const at::Tensor& codes, const at::Tensor& anchors) const {
  const double max_growth = std::log(1000.0 / 16);  // keeps exp finite
  const at::Tensor plain =
      for_each_column(codes, [&](const at::Tensor& code, size_t index) { return code / weights[index]; });
  const at::Tensor sides = sides_of(anchors);
  const at::Tensor centres = plain.narrow(-1, 0, 2) * sides + centres_of(anchors);
  const at::Tensor halves = 0.5 * (plain.narrow(-1, 2, 2).clamp_max(max_growth).exp() * sides);
  return at::cat({centres - halves, centres + halves}, -1);
}

at::Tensor grid_anchors(const at::Tensor& sizes, const at::Tensor& y, const at::Tensor& x) {
  const at::Tensor centres =
      at::stack({x.expand({y.size(0), -1}), y.unsqueeze(1).expand({-1, x.size(0)})}, 2).view({-1, 1, 2});
  return at::cat({centres - sizes / 2, centres + sizes / 2}, 2).view({-1, 4});
}

at::Tensor by_anchor(const at::Tensor& map, int64_t width) {
  return at_least_float(map).permute({0, 2, 3, 1}).reshape({map.size(0), -1, width});
}

}  // namespace fovea

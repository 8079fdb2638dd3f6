#include <array>
#include <cmath>

#include <fovea/core/objects/shape.h>

namespace fovea {

namespace {

constexpr int32_t steps_per_pixel = 5;
constexpr int32_t centre_step = steps_per_pixel / 2;

/// COCO's rounding, which goes towards zero below -0.5. Its pixels depend on that.
int32_t on_grid(double value) { return static_cast<int32_t>(value + 0.5); }  // NOLINT(bugprone-incorrect-roundings)

/// Walks an edge on the fine grid, and notes the first pixel below each place where it crosses a column's centre line.
void add_crossings(std::array<int32_t, 2> from, std::array<int32_t, 2> to, int height, int width,
                   std::vector<int64_t>& crossings) {
  const size_t along = std::abs(to[0] - from[0]) >= std::abs(to[1] - from[1]) ? 0 : 1;
  if (from[along] > to[along]) std::swap(from, to);
  const int32_t length = to[along] - from[along];
  if (length == 0) return;
  const double slope = static_cast<double>(to[1 - along] - from[1 - along]) / length;
  const auto point_at = [&](int32_t step) {
    std::array<int32_t, 2> point{};
    point[along] = from[along] + step;
    const double rise = slope * step;  // rounded by itself, as a fused multiply-add would not
    point[1 - along] = on_grid(from[1 - along] + rise);
    return point;
  };
  auto previous = point_at(0);
  for (int32_t step = 1; step <= length; ++step) {
    const auto point = point_at(step);
    const int32_t x = std::min(point[0], previous[0]);
    if (point[0] != previous[0] && x % steps_per_pixel == centre_step && x / steps_per_pixel < width) {
      const int32_t y = std::min(point[1], previous[1]);
      crossings.push_back(int64_t{x / steps_per_pixel} * height +
                          std::clamp((y + centre_step) / steps_per_pixel, 0, height));
    }
    previous = point;
  }
}

}  // namespace

Polygon::Polygon(std::span<const double> coordinates) : corners_(coordinates.size() / 2) {
  for (size_t index = 0; index < 2 * corners_.size(); ++index) {
    const double scaled = steps_per_pixel * coordinates[index];
    corners_[index / 2][index % 2] = on_grid(scaled);
  }
}

RunMask Polygon::rasterize(int height, int width) const {
  std::vector<int64_t> crossings;
  for (size_t index = 0; index < corners_.size(); ++index) {
    add_crossings(corners_[index], corners_[(index + 1) % corners_.size()], height, width, crossings);
  }
  std::ranges::sort(crossings);
  return RunMask::from_changes(crossings, height, width);
}

RunMask Shape::mask(int height, int width) const {
  if (polygons.empty()) return runs;
  RunMask all = RunMask::from_changes({}, height, width);
  for (const Polygon& polygon : polygons) all = united(all, polygon.rasterize(height, width));
  return all;
}

}  // namespace fovea

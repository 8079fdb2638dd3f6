#pragma once

#include <algorithm>

namespace fovea {

/// In pixels, from the top left corner of the top left pixel: a box around that pixel alone is (0, 0, 1, 1).
struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  double area() const { return is_empty() ? 0 : width() * height(); }
  bool is_empty() const { return !(right > left && bottom > top); }
  bool operator==(const Box&) const = default;

  /// The box around both.
  Box joined_with(const Box& other) const {
    return {.left = std::min(left, other.left),
            .top = std::min(top, other.top),
            .right = std::max(right, other.right),
            .bottom = std::max(bottom, other.bottom)};
  }

  /// The part of this box that lies inside `bounds`; it has no area where there is none.
  Box clipped_to(const Box& bounds) const {
    const auto x = [&](double value) { return std::min(std::max(value, bounds.left), bounds.right); };
    const auto y = [&](double value) { return std::min(std::max(value, bounds.top), bounds.bottom); };
    return {.left = x(left), .top = y(top), .right = x(right), .bottom = y(bottom)};
  }
};

inline Box whole_image(int width, int height) {
  return {.left = 0, .top = 0, .right = static_cast<double>(width), .bottom = static_cast<double>(height)};
}

inline double iou(const Box& first, const Box& second) {
  const double shared = first.clipped_to(second).area();
  return shared > 0 ? shared / (first.area() + second.area() - shared) : 0;
}

/// The share of `box` that lies inside `region`.
inline double share_inside(const Box& box, const Box& region) {
  const double shared = box.clipped_to(region).area();
  return shared > 0 ? shared / box.area() : 0;
}

}  // namespace fovea

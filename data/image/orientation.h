#pragma once

#include <string_view>

#include <opencv2/core.hpp>

namespace fovea {

/// How stored pixels must be turned to stand upright: first the transposition, then the flips.
struct Orientation {
  bool transposed = false;
  bool flipped_horizontally = false;
  bool flipped_vertically = false;

  /// From EXIF data that starts at its TIFF header. A missing, damaged or unknown tag means upright, as in viewers.
  static Orientation from_exif(std::string_view tiff);
  static Orientation from_code(size_t code);

  /// Between stored and upright sizes, either way.
  cv::Size turned(cv::Size size) const { return transposed ? cv::Size(size.height, size.width) : size; }
  /// Where `region` of an upright image of `size` lies in the stored pixels.
  cv::Rect stored_region(cv::Rect region, cv::Size size) const;
  /// May change `stored` in place.
  cv::Mat upright(cv::Mat stored) const;
};

}  // namespace fovea

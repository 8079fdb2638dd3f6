#pragma once

#include <array>

#include <fovea/core/model/input.h>
#include <fovea/data/sample.h>

// Transforms that move pixels. They move mask and objects along, and keep `Sample::info` pointing back to the original.
namespace fovea {

inline const cv::Scalar padding_colour(padding_rgb[0], padding_rgb[1], padding_rgb[2]);

/// `region` of an image goes into the rectangle `target` of a new image of `size`, and the rest is padded.
struct Placement {
  cv::Rect region;
  cv::Rect target;
  cv::Size size;
};

Sample place_region(Sample sample, const Placement& placement);

/// What `format` does to an image of the size `original`. Letterboxing pads at the right and the bottom.
Placement placement_for(const InputFormat& format, cv::Size original);

/// The preprocessing of evaluation and inference.
Transform resize_to_input(const InputFormat& format);

namespace experimental {

/// The first step of every pipeline: with `model.bands`, the image becomes those bands. `resize_to_input` includes it.
Sample read_bands(Sample sample, const InputFormat& format);
Transform read_bands(const InputFormat& format);

}  // namespace experimental

/// A random part of the image, with a share of its area in `area` and a width over height in `ratio`, resized to
/// `size`.
Transform random_resized_crop(cv::Size size, std::array<double, 2> area, std::array<double, 2> ratio);

/// The arguments are probabilities.
Transform random_flip(double horizontal, double vertical);

}  // namespace fovea

#pragma once

#include <array>

#include <fovea/core/model/input.h>
#include <fovea/data/sample.h>

// Transforms that move pixels. They keep `Sample::info` pointing back to the original.
namespace fovea {

/// What fills the parts of an image that no pixel covers. It is near the usual mean, so it normalises to about zero.
inline const cv::Scalar padding_colour(124, 116, 104);

/// Puts `region` of the image into the rectangle `target` of a new image of `size`, and pads the rest.
Sample place_region(Sample sample, cv::Rect region, cv::Rect target, cv::Size size);

/// The preprocessing of evaluation and inference. Letterboxing pads at the right and the bottom.
Transform resize_to_input(const InputFormat& format);

/// A random part of the image, with a share of its area in `area` and a width over height in `ratio`, resized to
/// `size`.
Transform random_resized_crop(cv::Size size, std::array<double, 2> area, std::array<double, 2> ratio);

/// The arguments are probabilities.
Transform random_flip(double horizontal, double vertical);

}  // namespace fovea

#pragma once

#include <fovea/core/spec/options.h>
#include <fovea/data/sample.h>

// Changes of colour, in place on 8-bit RGB, defined as torchvision defines them. A factor of 1 changes nothing.
// They also take the floats of `model.bands`. Saturation and hue then need three bands, and the last four, which are
// defined on bytes, do nothing.
namespace fovea {

void adjust_brightness(cv::Mat& rgb, double factor);
void adjust_contrast(cv::Mat& rgb, double factor);
void adjust_saturation(cv::Mat& rgb, double factor);
void adjust_sharpness(cv::Mat& rgb, double factor);
/// `turns` is the share of the colour circle.
void shift_hue(cv::Mat& rgb, double turns);
void posterize(cv::Mat& rgb, int bits);
/// Inverts the values from `threshold` up.
void solarize(cv::Mat& rgb, double threshold);
void autocontrast(cv::Mat& rgb);
void equalize(cv::Mat& rgb);

struct ColourJitterOptions {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  double hue = 0;
  double chance = 1;

  void declare(Fields& fields);
};

/// The four changes by random amounts, in a random order.
Transform colour_jitter(const ColourJitterOptions& options);

}  // namespace fovea

#pragma once

#include <fovea/data/loader.h>
#include <fovea/data/transforms/colour.h>

namespace fovea::experimental {

/// In the order in which they are applied.
struct SegmentationAugmentOptions {
  std::array<double, 2> scale{0.5, 2};
  std::optional<std::array<int, 2>> crop_size;
  double max_class_share = 0.75;
  double horizontal_flip = 0.5;
  double vertical_flip = 0;
  ColourJitterOptions colour{.brightness = 0.25, .contrast = 0.5, .saturation = 0.5, .hue = 0.05, .chance = 0.5};

  void declare(Fields& fields);
};

/// Zooms by a random factor from the size that `input` would give the image, and takes a random crop in which no class
/// has more than its cap, if ten tries find one. What the image does not fill is padded, and ignored in the mask.
Transform scale_and_crop(const InputFormat& input, const SegmentationAugmentOptions& options);

/// Images with PixelTargets; without them where the samples have no masks.
Batch collate_masks(std::vector<Sample> samples, Random& random);

Pipeline segmentation_training_pipeline(const InputFormat& input, const SegmentationAugmentOptions& options);

/// Resizes the images and leaves the masks at their own sizes.
Pipeline segmentation_evaluation_pipeline(const InputFormat& input);

}  // namespace fovea::experimental

#pragma once

#include <fovea/data/loader.h>
#include <fovea/data/transforms/colour.h>
#include <fovea/data/transforms/rand_augment.h>

namespace fovea::experimental {

/// In the order in which they are applied.
struct ClassificationAugmentOptions {
  bool random_crop = true;
  std::array<double, 2> crop_area{0.3, 1};
  std::array<double, 2> crop_ratio{0.75, 1.333};
  double horizontal_flip = 0.5;
  double vertical_flip = 0;
  ColourJitterOptions colour;
  RandAugmentOptions rand_augment;
  double erase = 0;
  double mixup = 0;
  double cutmix = 0;
  double mix_probability = 1;

  void declare(Fields& fields);
};

/// Zhong et al., 2020: with probability `chance`, noise over 2% to a third of the image.
Transform random_erasing(double chance);

/// Images with ClassTargets.
Batch collate_labels(std::vector<Sample> samples, Random& random);

/// The same with mixup or cutmix, which pair each image with the one at the other end of the batch.
Collate collate_mixed(const ClassificationAugmentOptions& options);

Pipeline classification_training_pipeline(const InputFormat& input, const ClassificationAugmentOptions& options);

}  // namespace fovea::experimental

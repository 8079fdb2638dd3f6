#pragma once

#include <fovea/core/spec/options.h>
#include <fovea/data/sample.h>

namespace fovea::experimental {

struct RandAugmentOptions {
  int operations = 0;
  double magnitude = 9;

  void declare(Fields& fields);
};

/// Cubuk et al., 2020, with torchvision's fourteen operations and their strengths. For whole-image labels only.
Transform rand_augment(const RandAugmentOptions& options);

}  // namespace fovea::experimental

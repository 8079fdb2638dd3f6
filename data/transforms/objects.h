#pragma once

// How a sample's objects follow its pixels, and become targets.

#include <fovea/data/sample.h>

namespace fovea {

inline Box box_of(const cv::Rect2d& rect) {
  return {.left = rect.x, .top = rect.y, .right = rect.br().x, .bottom = rect.br().y};
}

/// Maps the objects by `change`, from old pixels to new ones, and cuts them off at `bounds`. A rotated box becomes the
/// box around it. Objects of which nothing is left are dropped.
void move_objects(std::vector<PlacedObject>& objects, const cv::Matx23d& change, const Box& bounds);

struct TargetOptions {
  double min_visible = 0.3;
  double min_size = 1;
  std::optional<int> mask_size;  ///< unset, the targets have no masks
};

/// The BoxTargets of transformed samples. An object that is cut off too much, or has become too small, is an ignored
/// region.
Targets box_targets(const std::vector<Sample>& samples, const TargetOptions& options);

}  // namespace fovea

#pragma once

#include <fovea/models/rcnn/rpn.h>

namespace fovea {

/// The RoIs that a step learns from, positives first. All are [batch, count], or that by 4.
struct SampledRois {
  at::Tensor boxes;
  at::Tensor labels;        ///< as in Matches
  at::Tensor rows;          ///< of their objects in the targets
  at::Tensor object_boxes;  ///< of those objects

  /// Each image's first `count`.
  SampledRois first(int64_t count) const;
};

/// Matches the proposals with the objects, and draws a fixed number of each image's. The objects' own boxes join the
/// proposals, so that there are positives from the first step.
SampledRois sample_rois(const Proposals& proposals, const BoxTargets& targets, const SamplingOptions& sampling);

}  // namespace fovea

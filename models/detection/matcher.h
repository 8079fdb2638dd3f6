#pragma once

#include <fovea/core/model/box_targets.h>

namespace fovea {

/// The label of an anchor that is neither object nor background.
inline constexpr int64_t unused_anchor = -1;

/// What each anchor should learn.
struct Matches {
  at::Tensor labels;  ///< [batch, anchors]: 0 for the background, 1 + a class index, or `unused_anchor`
  at::Tensor rows;    ///< [batch, anchors]: the row of its object in the targets
  at::Tensor boxes;   ///< [batch, anchors, 4]: that object's box
};

struct Matcher {
  /// What becomes of an object's best anchor when their IoU is low.
  enum class Rescue {
    none,
    keep_best,  ///< it and those that tie with it are positive, each for the object that it overlaps most (Faster
                ///< R-CNN)
    take_best   ///< it is given to this object (SSD)
  };

  double positive_iou = 0.5;  ///< and above
  double negative_iou = 0.5;  ///< below
  Rescue rescue = Rescue::none;

  /// `anchors` is [anchors, 4] or [batch, anchors, 4]. One that lies at least half inside an ignored region is no
  /// background.
  Matches operator()(const at::Tensor& anchors, const BoxTargets& targets) const;
};

/// The objects that one of `anchors`, [anchors, 4], overlaps by `least_iou`. `key` names the anchors in a spec.
BoxReach reach_of_anchors(const at::Tensor& anchors, double least_iou, const std::string& key);

/// A random choice of each image's anchors, positives first.
struct Sampled {
  at::Tensor indices;  ///< [batch, count]
  at::Tensor labels;   ///< [batch, count]: as in Matches, with `unused_anchor` where there were too few to choose
};

/// Takes up to `max_positives` positives, and negatives to make up `count`.
Sampled sample_anchors(const at::Tensor& labels, int64_t count, int64_t max_positives);

}  // namespace fovea

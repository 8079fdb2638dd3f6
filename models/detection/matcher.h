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

/// Decides what each anchor learns, for a whole padded batch and without waiting for the device.
///
/// Each anchor is given to the object that it overlaps most. It is positive from `positive_iou` on, background below
/// `negative_iou`, and unused between the two. An object that no anchor overlaps that well would never be learnt, so
/// `rescue` can make its best anchor positive all the same.
struct Matcher {
  /// What becomes of an object's best anchor when their IoU is low.
  enum class Rescue {
    none,
    /// As in Faster R-CNN: it and those that tie with it are positive, each for the object that it overlaps most.
    keep_best,
    /// As in SSD: it is given to this object.
    take_best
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

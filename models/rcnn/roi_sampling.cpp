#include <fovea/core/ops/selection.h>
#include <fovea/models/detection/matcher.h>
#include <fovea/models/rcnn/roi_sampling.h>

namespace fovea {

SampledRois SampledRois::first(int64_t count) const {
  return {.boxes = boxes.slice(1, 0, count),
          .labels = labels.slice(1, 0, count),
          .rows = rows.slice(1, 0, count),
          .object_boxes = object_boxes.slice(1, 0, count)};
}

SampledRois sample_rois(const Proposals& proposals, const BoxTargets& targets, const SamplingOptions& sampling) {
  const at::Tensor boxes = at::cat({proposals.boxes, targets.safe_boxes(proposals.boxes.scalar_type())}, 1);
  const at::Tensor valid = at::cat({proposals.valid, targets.is_object()}, 1);
  const Matcher matcher{.positive_iou = sampling.positive_iou, .negative_iou = sampling.negative_iou};
  const Matches matches = matcher(boxes, targets);
  const at::Tensor valid_labels = at::where(valid, matches.labels, unused_anchor);
  const auto [indices, labels] = sample_anchors(valid_labels, sampling.samples, sampling.max_positives());
  return {.boxes = take_rows(boxes, indices),
          .labels = labels,
          .rows = take_rows(matches.rows, indices),
          .object_boxes = take_rows(matches.boxes, indices)};
}

}  // namespace fovea

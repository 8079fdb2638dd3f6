#include <fovea/core/ops/selection.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/detection/matcher.h>

namespace fovea {

Matches Matcher::operator()(const at::Tensor& anchors, const BoxTargets& targets) const {
  const at::NoGradGuard no_grad;
  const at::Tensor boxes = targets.safe_boxes(anchors.scalar_type());
  const at::Tensor shared = shared_areas(boxes, anchors);  // [batch, rows, anchors]
  const at::Tensor anchor_areas = box_areas(anchors).unsqueeze(-2);
  const at::Tensor is_object = targets.is_object().unsqueeze(2);
  const at::Tensor ious =
      (shared / (box_areas(boxes).unsqueeze(2) + anchor_areas).sub_(shared)).masked_fill_(~is_object, -1);

  auto [best_ious, rows] = ious.max(1);
  at::Tensor positive = best_ious >= positive_iou;
  if (rescue == Rescue::keep_best) {
    positive |= (ious == ious.amax(2, true).clamp_min(1e-9)).any(1);
  } else if (rescue == Rescue::take_best) {
    // Of several objects with one best anchor, the last gets it.
    const at::Tensor claims = at::where(targets.is_object(), at::arange(boxes.size(1), rows.options()), -1);
    const at::Tensor claimed = at::full_like(rows, -1).scatter_reduce_(1, ious.argmax(2), claims, "amax");
    positive |= claimed >= 0;
    rows = at::where(claimed >= 0, claimed, rows);
  }
  const at::Tensor in_region = ((shared >= 0.5 * anchor_areas) & (targets.labels == ignored_row).unsqueeze(2)).any(1);
  const at::Tensor otherwise =
      at::zeros_like(rows).masked_fill_(in_region | (best_ious >= negative_iou), unused_anchor);
  return {at::where(positive, take_rows(targets.labels, rows) + 1, otherwise), rows, take_rows(boxes, rows)};
}

Sampled sample_anchors(const at::Tensor& labels, int64_t count, int64_t max_positives) {
  const at::Tensor lots = at::rand(labels.sizes(), labels.options().dtype(at::kFloat));
  const at::Tensor positive = labels > 0;
  const at::Tensor drawn =
      at::zeros_like(positive).scatter_(1, best_indices(at::where(positive, lots, -1), max_positives), true);
  const at::Tensor priorities = at::where(positive & drawn, lots + 2, at::where(labels == 0, lots, -1));
  const at::Tensor indices = best_indices(priorities, count);
  return {indices, at::where(take_rows(priorities, indices) < 0, unused_anchor, take_rows(labels, indices))};
}

}  // namespace fovea

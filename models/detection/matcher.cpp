#include <fovea/core/ops/selection.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/detection/fused_matcher.h>
#include <fovea/models/detection/matcher.h>

namespace fovea {

namespace {

at::Tensor ious_from(const at::Tensor& shared, const at::Tensor& boxes, const at::Tensor& anchor_areas) {
  return shared / (box_areas(boxes).unsqueeze(2) + anchor_areas).sub_(shared);
}

/// Rows are compared with the anchors this many at a time, so that one crowded image cannot exhaust a GPU's memory.
constexpr int64_t rows_at_once = 64;

}  // namespace

Matches Matcher::operator()(const at::Tensor& anchors, const BoxTargets& targets) const {
  const at::NoGradGuard no_grad;
  if (const std::optional<Matches> matches = match_fused(*this, anchors, targets)) return *matches;
  const at::Tensor boxes = targets.safe_boxes(anchors.scalar_type());
  const at::Tensor anchor_areas = box_areas(anchors).unsqueeze(-2);
  // All are [batch, anchors].
  at::Tensor rows = at::zeros({boxes.size(0), anchors.size(-2)}, targets.labels.options());
  at::Tensor best_ious = at::full_like(rows, -1, boxes.options());
  at::Tensor rescued = at::zeros_like(rows, at::kBool);
  at::Tensor in_region = at::zeros_like(rescued);
  const at::Tensor claimed_by = at::full_like(rows, -1);
  for (int64_t first = 0; first < boxes.size(1); first += rows_at_once) {
    const at::Tensor own = boxes.slice(1, first, first + rows_at_once);
    const at::Tensor labels = targets.labels.slice(1, first, first + rows_at_once);
    const at::Tensor shared = shared_areas(own, anchors);  // [batch, rows, anchors]
    const at::Tensor ious = ious_from(shared, own, anchor_areas).masked_fill_((labels < 0).unsqueeze(2), -1);
    const auto [own_ious, own_rows] = ious.max(1);
    rows = at::where(own_ious > best_ious, own_rows + first, rows);
    best_ious = at::maximum(best_ious, own_ious);
    in_region |= ((shared >= 0.5 * anchor_areas) & (labels == ignored_row).unsqueeze(2)).any(1);
    if (rescue == Rescue::keep_best) rescued |= (ious == ious.amax(2, true).clamp_min(1e-9)).any(1);
    if (rescue != Rescue::take_best) continue;
    // Of several objects with one best anchor, the last gets it.
    claimed_by.scatter_reduce_(
        1, ious.argmax(2), at::where(labels >= 0, at::arange(first, first + own.size(1), rows.options()), -1), "amax");
  }
  const at::Tensor positive = (best_ious >= positive_iou) | rescued | (claimed_by >= 0);
  rows = at::where(claimed_by >= 0, claimed_by, rows);
  const at::Tensor otherwise =
      at::zeros_like(rows).masked_fill_(in_region | (best_ious >= negative_iou), unused_anchor);
  return {.labels = at::where(positive, take_rows(targets.labels, rows) + 1, otherwise),
          .rows = rows,
          .boxes = take_rows(boxes, rows)};
}

BoxReach reach_of_anchors(const at::Tensor& anchors, double least_iou, const std::string& key) {
  const auto matches = [anchors, least_iou, anchor_areas = box_areas(anchors)](const BoxTargets& targets) {
    std::vector<at::Tensor> best;
    for (const at::Tensor& boxes : targets.boxes.split(rows_at_once, 1)) {
      best.push_back(ious_from(shared_areas(boxes, anchors), boxes, anchor_areas).amax(2));
    }
    return at::cat(best, 1) >= least_iou;
  };
  return {.matches = matches,
          .failure = fmt::format("no anchor overlaps by an IoU of {}", least_iou),
          .hint = fmt::format("only its best anchor learns such a box; if they are many, change {} or model.input_size",
                              key)};
}

// Every anchor draws a lot. The positives with the highest lots are put above all negatives, and the highest `count`
// of both are taken, so every shape is fixed whatever the number of positives.
Sampled sample_anchors(const at::Tensor& labels, int64_t count, int64_t max_positives) {
  const at::Tensor lots = at::rand(labels.sizes(), labels.options().dtype(at::kFloat));
  const at::Tensor positive = labels > 0;
  const at::Tensor best_positives = best_indices(at::where(positive, lots, -1), max_positives);
  const at::Tensor is_drawn = positive & at::zeros_like(positive).scatter_(1, best_positives, true);
  const at::Tensor priorities = at::where(is_drawn, lots + 2, at::where(labels == 0, lots, -1));
  const at::Tensor indices = best_indices(priorities, count);
  const at::Tensor is_filler = take_rows(priorities, indices) < 0;
  return {indices, at::where(is_filler, unused_anchor, take_rows(labels, indices))};
}

}  // namespace fovea

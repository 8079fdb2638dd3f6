// Fovea's own operators, in standard ones.

#include <fovea/core/io/onnx/call.h>

namespace fovea::onnx {

namespace {

Name lower_nms(const Call& call) {
  Builder& onnx = call.onnx;
  const Name scores = call.tensor("scores");
  const Name none = onnx.scalar(-1);
  const Name count = onnx.integers({call.integer("count")});
  // NonMaxSuppression wants a row of scores per class, so each box gets its score in its own group's row alone.
  const Name axis = onnx.integers({1});
  const Name group_numbers = onnx.constant(at::arange(call.integer("group_count"), at::kLong).view({1, -1, 1}));
  const Name in_group = onnx.add("Equal", {onnx.add("Unsqueeze", {call.tensor("groups"), axis}), group_numbers});
  const Name by_group = onnx.add("Where", {in_group, onnx.add("Unsqueeze", {scores, axis}), none});
  const auto one_float = [&](double value) { return onnx.constant(at::full({1}, value, at::kFloat)); };
  const Name selected = onnx.add(
      "NonMaxSuppression", {call.tensor("boxes"), by_group, count, one_float(call.number("max_iou")), one_float(-0.5)});
  // Its rows are (image, group, box), as many as it kept. Writing their scores back makes the size fixed again.
  const Name places = onnx.add("Gather", {selected, onnx.integers({0, 2})}, {{"axis", int64_t{1}}});
  const Name blank = onnx.add("Expand", {none, onnx.extents(call.value("scores").shape)});
  const Name kept = onnx.add("ScatterND", {blank, places, onnx.add("GatherND", {scores, places})});
  const auto best = onnx.add_with_outputs(2, "TopK", {kept, count}, {{"axis", int64_t{1}}});
  return onnx.add("Where", {onnx.add("Less", {best[0], onnx.scalar(0)}), onnx.scalar(-1, at::kLong), best[1]});
}

/// Each level pools only its own RoIs.
Name lower_roi_align(const Call& call) {
  Builder& onnx = call.onnx;
  const std::vector<Name> maps = call.operands("maps", at::kFloat);
  const auto& scales = std::get<std::vector<double>>(call.argument("scales"));
  std::vector<Name> rows;
  std::vector<Name> pooled;
  for (size_t level = 0; level < maps.size(); ++level) {
    const Name is_own = onnx.add("Equal", {call.tensor("levels"), onnx.scalar(static_cast<double>(level), at::kLong)});
    const Name own = rows.emplace_back(
        onnx.add("Squeeze", {onnx.add("NonZero", {onnx.cast(is_own, at::kFloat)}), onnx.integers({0})}));
    pooled.push_back(onnx.add(
        "RoiAlign",
        {maps[level], onnx.add("Gather", {call.tensor("rois"), own}), onnx.add("Gather", {call.tensor("images"), own})},
        {{"mode", "avg"},
         {"coordinate_transformation_mode", "output_half_pixel"},
         {"output_height", call.integer("size")},
         {"output_width", call.integer("size")},
         {"sampling_ratio", call.integer("samples")},
         {"spatial_scale", scales[level]}}));
  }
  const Attributes along_rows{{"axis", int64_t{0}}};
  const Name zeros = onnx.add("Expand", {onnx.scalar(0), onnx.extents(call.output().shape)});
  const Name places = onnx.add("Unsqueeze", {onnx.add("Concat", rows, along_rows), onnx.integers({1})});
  return onnx.add("ScatterND", {zeros, places, onnx.add("Concat", pooled, along_rows)});
}

}  // namespace

LoweringTable detection_lowerings() {
  return {{"fovea::nms", single(lower_nms)}, {"fovea::roi_align", single(lower_roi_align)}};
}

}  // namespace fovea::onnx

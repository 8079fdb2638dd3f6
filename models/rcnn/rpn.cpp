#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/ops/initialization.h>
#include <fovea/core/ops/nms.h>
#include <fovea/core/ops/selection.h>
#include <fovea/losses/detection.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/detection/matcher.h>
#include <fovea/models/rcnn/rpn.h>

namespace fovea {

namespace {

/// Half of each side is a whole number of pixels, as in torchvision.
at::Tensor anchor_sizes_of(const RpnOptions& options, const std::vector<int64_t>& strides) {
  if (!options.anchor_sizes.empty() && options.anchor_sizes.size() != strides.size()) {
    throw InputError(fmt::format("model.rpn.anchor_sizes is for {} levels, but there are {}, of the strides {}",
                                 options.anchor_sizes.size(), strides.size(), fmt::join(strides, ", ")),
                     "give a size, or a list of sizes, for each");
  }
  std::vector<double> sides;
  for (size_t level = 0; level < strides.size(); ++level) {
    for (const double ratio : options.anchor_ratios) {
      for (const double size : options.anchor_sizes.empty() ? std::vector{8 * static_cast<double>(strides[level])}
                                                            : options.anchor_sizes[level]) {
        sides.insert(sides.end(), {size / std::sqrt(ratio), size * std::sqrt(ratio)});
      }
    }
  }
  return (2 * (at::tensor(sides, at::kDouble) / 2).round().clamp_min(1))
      .to(at::kFloat)
      .view({std::ssize(strides), -1, 2});
}

}  // namespace

Rpn::Rpn(int64_t channels, const std::vector<int64_t>& strides, const RpnOptions& options)
    : options_(options),
      strides_(strides),
      anchor_sizes_(register_module("anchors", std::make_shared<Module>())
                        ->register_buffer("sizes", anchor_sizes_of(options, strides))) {
  const auto head = register_module("head", std::make_shared<Module>());
  trunk_ = head->register_module("conv", std::make_shared<Sequence>());
  for (int64_t layer = 0; layer < options.depth; ++layer)
    trunk_->append<experimental::ConvBlock>(ConvShape{.in = channels, .out = channels, .kernel = 3},
                                            /*batch_norm=*/false, Activation::relu);
  const auto add_output = [&](const char* name, int64_t per_anchor) {
    return head->register_module(name, std::make_shared<Conv2d>(ConvShape{
                                           .in = channels, .out = per_anchor * anchor_sizes_.size(1), .bias = true}));
  };
  objectness_ = add_output("cls_logits", 1);
  regression_ = add_output("bbox_pred", 4);
  for (const at::Tensor& parameter : head->parameters()) {
    if (parameter.dim() > 1) draw_normal(parameter, 0.01);
  }
}

Rpn::Scores Rpn::forward(const std::vector<at::Tensor>& levels) {
  Scores scores;
  for (int64_t level = 0; level < std::ssize(levels); ++level) {
    const at::Tensor hidden = trunk_->forward(levels[level]);
    scores.logits.push_back(by_anchor(objectness_->forward(hidden), 1).squeeze(2));
    scores.codes.push_back(by_anchor(regression_->forward(hidden), 4));
    // The last level's anchors share out the extent of the level before it, as torchvision's weights have learnt.
    const int64_t measured = std::min(level, std::max<int64_t>(std::ssize(levels) - 2, 0));
    const auto centres = [&](int64_t dim) {
      return at::arange(hidden.size(dim), anchor_sizes_.options()) *
             (strides_[measured] * levels[measured].size(dim) / hidden.size(dim));
    };
    scores.anchors.push_back(grid_anchors(anchor_sizes_[level], centres(2), centres(3)));
  }
  return scores;
}

Proposals Rpn::propose(const Scores& scores, int64_t height, int64_t width) const {
  const at::NoGradGuard no_grad;
  const size_t mode = is_training() ? 0 : 1;
  std::vector<at::Tensor> logits;
  std::vector<at::Tensor> codes;
  std::vector<at::Tensor> anchors;
  std::vector<at::Tensor> levels;
  for (size_t level = 0; level < scores.logits.size(); ++level) {
    const at::Tensor best = best_indices(scores.logits[level], options_.candidates[mode]);
    logits.push_back(take_rows(scores.logits[level], best));
    codes.push_back(take_rows(scores.codes[level], best));
    anchors.push_back(scores.anchors[level].index_select(0, best.flatten()).view({best.size(0), -1, 4}));
    levels.push_back(at::full_like(best, static_cast<int64_t>(level)));
  }
  const at::Tensor boxes = clip_boxes(BoxCoder().decode(at::cat(codes, 1), at::cat(anchors, 1)), height, width);
  const at::Tensor likelihoods = at::where(is_at_least(boxes, options_.min_size), at::cat(logits, 1).sigmoid(), -1);
  const at::Tensor kept = nms(boxes, likelihoods, at::cat(levels, 1), std::ssize(levels), options_.nms_iou,
                              std::min(options_.proposals[mode], boxes.size(1)));
  const at::Tensor valid = kept >= 0;
  return {take_rows(boxes, at::where(valid, kept, 0)), valid};
}

NamedTensors Rpn::losses(const Scores& scores, const BoxTargets& targets, const RcnnLossOptions& weights) const {
  const SamplingOptions& sampling = options_.sampling;
  const at::Tensor anchors = at::cat(scores.anchors);
  const Matcher matcher{.positive_iou = sampling.positive_iou,
                        .negative_iou = sampling.negative_iou,
                        .rescue = Matcher::Rescue::keep_best};
  const Matches matches = matcher(anchors, targets);
  const auto [indices, labels] = sample_anchors(matches.labels, sampling.samples, sampling.max_positives());
  const at::Tensor is_sampled = labels >= 0;
  const at::Tensor positive = labels > 0;

  const at::Tensor logits = take_rows(at::cat(scores.logits, 1), indices);
  const at::Tensor errors =
      at::binary_cross_entropy_with_logits(logits, positive.to(logits.scalar_type()), {}, {}, at::Reduction::None);
  const at::Tensor objectness_loss = at::where(is_sampled, errors, 0).sum();

  const at::Tensor codes = take_rows(at::cat(scores.codes, 1), indices);
  const at::Tensor sampled_anchors = take_rows(anchors.expand_as(matches.boxes), indices);
  const at::Tensor target_codes = BoxCoder().encode(take_rows(matches.boxes, indices), sampled_anchors);
  const at::Tensor code_loss = box_loss(codes, target_codes, positive, weights.box_beta);

  const at::Tensor sampled = is_sampled.sum().clamp_min(1);
  return {{"rpn_objectness", weights.rpn_objectness * objectness_loss / sampled},
          {"rpn_box", weights.rpn_box * code_loss / sampled}};
}

}  // namespace fovea

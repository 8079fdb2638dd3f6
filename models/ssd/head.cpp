#include <fovea/core/ops/conv_norm_chain.h>
#include <fovea/core/ops/initialization.h>
#include <fovea/losses/detection.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/detection/matcher.h>
#include <fovea/models/ssd/head.h>

namespace fovea {

namespace {

/// Appends the layers that predict from one map, and returns them with their last convolution.
std::pair<std::shared_ptr<Layer>, std::shared_ptr<Conv2d>> append_predictor(Sequence& heads, bool lite, int64_t in,
                                                                            int64_t out) {
  const ConvShape shape{.in = in, .out = out, .kernel = lite ? 1 : 3, .bias = true};
  const auto separable = lite ? heads.append<detail::ChainedSequence>() : nullptr;
  if (lite) separable->append_normed({.in = in, .out = in, .kernel = 3, .stride = 1, .groups = in}, Activation::relu6);
  const auto last = lite ? separable->append_alone(shape) : heads.append<Conv2d>(shape);
  draw_normal(last->weight, 0.01);
  return {lite ? std::shared_ptr<Layer>(separable) : last, last};
}

}  // namespace

SsdHead::SsdHead(const std::vector<int64_t>& channels, const SsdOptions& options, int64_t classes)
    : options_(options), columns_(1 + classes) {
  const auto classifiers = register_module("classes", std::make_shared<Sequence>());
  const auto regressors = register_module("boxes", std::make_shared<Sequence>());
  for (size_t level = 0; level < channels.size(); ++level) {
    const int64_t anchors = options.anchors.sizes(level).size(0);
    const auto [classify, last] = append_predictor(*classifiers, options.lite, channels[level], anchors * columns_);
    // Every anchor starts as 99% background, which nearly all are.
    last->bias.detach().view({-1, columns_}).select(1, 0).fill_(std::log(99.0 * static_cast<double>(classes)));
    levels_.push_back({classify, append_predictor(*regressors, options.lite, channels[level], anchors * 4).first});
  }
}

SsdHead::Output SsdHead::forward(const std::vector<at::Tensor>& maps) {
  std::vector<at::Tensor> logits;
  std::vector<at::Tensor> codes;
  for (size_t level = 0; level < maps.size(); ++level) {
    logits.push_back(by_anchor(levels_[level].classify->forward(maps[level]), columns_));
    codes.push_back(by_anchor(levels_[level].regress->forward(maps[level]), 4));
  }
  return {at::cat(logits, 1), at::cat(codes, 1)};
}

// Background anchors outnumber the others a thousand times. The focal loss turns the easy ones down, and the multibox
// loss keeps only each image's hardest, a few for each positive.
at::Tensor SsdHead::class_losses(const at::Tensor& logits, const at::Tensor& labels) const {
  const experimental::SsdLossOptions& loss = options_.loss;
  const at::Tensor positive = labels > 0;
  if (loss.type == experimental::SsdLossType::focal) {
    const at::Tensor errors = row_cross_entropy(logits, labels, loss.focal_gamma);
    return at::where(positive, errors * loss.focal_alpha, errors * (1 - loss.focal_alpha));
  }
  const at::Tensor errors = row_cross_entropy(logits, labels);
  const at::Tensor negatives = (positive.sum(1) * loss.negative_ratio).clamp_min(loss.min_negatives);
  const at::Tensor is_hard = hardest_negatives(errors, labels == 0, negatives);
  return at::where(positive | is_hard, errors, 0);
}

NamedTensors SsdHead::losses(const Output& output, const at::Tensor& anchors, const BoxTargets& targets,
                             const at::Tensor& class_weights) const {
  const Matcher matcher{.positive_iou = options_.loss.positive_iou,
                        .negative_iou = options_.loss.negative_iou,
                        .rescue = Matcher::Rescue::take_best};
  const Matches matches = matcher(anchors, targets);
  const at::Tensor positive = matches.labels > 0;
  const at::Tensor positives = positive.sum().clamp_min(1);
  const at::Tensor target_codes = BoxCoder{options_.code_scales}.encode(matches.boxes, anchors);

  const at::Tensor errors = class_losses(output.logits, matches.labels);
  const at::Tensor class_loss = experimental::weighted_by_class(errors, matches.labels, class_weights).sum();
  const at::Tensor code_loss = box_loss(output.codes, target_codes, positive, 1);
  return {{"class", class_loss / positives}, {"box", options_.loss.box_weight * code_loss / positives}};
}

}  // namespace fovea

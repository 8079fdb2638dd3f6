#include <fovea/losses/detection.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/rcnn/box_head.h>

namespace fovea {

BoxHead::BoxHead(int64_t channels, const BoxHeadOptions& options, int64_t classes)
    : options_(options),
      tower_(register_module("tower", std::make_shared<RoiTower>(channels, options.convolutions, options.batch_norm))) {
  const auto hidden = register_module("hidden", std::make_shared<Sequence>());
  int64_t in = tower_->width() * options_.pooled_size * options_.pooled_size;
  for (const int64_t width : options.hidden) {
    hidden_.push_back(hidden->append<Linear>(in, width, 1 / std::sqrt(3 * in)));
    in = width;
  }
  classify_ = register_module("classes", std::make_shared<Linear>(in, 1 + classes, 0.01));
  regress_ = register_module("boxes", std::make_shared<Linear>(in, 4 * (1 + classes), 0.001));
}

BoxHead::Output BoxHead::forward(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& valid) {
  const LiveRows rows(valid.flatten());
  at::Tensor features = tower_->forward_valid(pyramid.pool(boxes, rows, options_.pooled_size), rows.valid()).flatten(1);
  for (const auto& layer : hidden_) features = layer->forward(features).relu_();
  return {rows.restore(at_least_float(classify_->forward(features))).view({boxes.size(0), boxes.size(1), -1}),
          rows.restore(at_least_float(regress_->forward(features))).view({boxes.size(0), boxes.size(1), -1, 4})};
}

NamedTensors BoxHead::losses(const Pyramid& pyramid, const SampledRois& rois, const RcnnLossOptions& weights,
                             const at::Tensor& class_weights) {
  const at::Tensor is_sampled = rois.labels >= 0;
  const auto [logits, codes] = forward(pyramid, rois.boxes, is_sampled);
  const at::Tensor own_class = rois.labels.clamp_min(0).unsqueeze(2).unsqueeze(3).expand({-1, -1, 1, 4});
  const at::Tensor own_codes = codes.gather(2, own_class).squeeze(2);
  const at::Tensor target_codes = BoxCoder{options_.code_scales}.encode(rois.object_boxes, rois.boxes);

  const at::Tensor sampled = is_sampled.sum().clamp_min(1);
  const at::Tensor errors = row_cross_entropy(logits, rois.labels);
  const at::Tensor class_loss = experimental::weighted_by_class(errors, rois.labels, class_weights).sum();
  const at::Tensor code_loss = box_loss(own_codes, target_codes, rois.labels > 0, weights.box_beta);
  return {{"class", weights.classification * class_loss / sampled}, {"box", weights.box * code_loss / sampled}};
}

BoxHead::Candidates BoxHead::predict(const Pyramid& pyramid, const Proposals& proposals, int64_t height,
                                     int64_t width) {
  const auto [logits, codes] = forward(pyramid, proposals.boxes, proposals.valid);
  const at::Tensor decoded = BoxCoder{options_.code_scales}.decode(codes.slice(2, 1), proposals.boxes.unsqueeze(2));
  const at::Tensor boxes = clip_boxes(decoded, height, width);
  const at::Tensor counts = proposals.valid.unsqueeze(2) & is_at_least(boxes, options_.min_size);
  return {boxes, at::where(counts, logits.softmax(2).slice(2, 1), -1)};
}

}  // namespace fovea

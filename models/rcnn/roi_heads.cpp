#include <fovea/core/base/error.h>
#include <fovea/core/ops/roi_align.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/rcnn/roi_heads.h>

namespace fovea {

namespace {

/// [batch * count]: each row's image.
at::Tensor images_of_rows(const at::Tensor& boxes) {
  return at::arange(boxes.size(0), boxes.options().dtype(at::kLong)).unsqueeze(1).expand({-1, boxes.size(1)}).flatten();
}

at::Tensor without_padding(const at::Tensor& levels, const LiveRows& rows) {
  return rows.valid().defined() ? at::where(rows.valid(), levels, -1) : levels;
}

}  // namespace

at::Tensor Pyramid::pool(const at::Tensor& boxes, const LiveRows& rows, int64_t size) const {
  const at::Tensor rois = rows.select(boxes.flatten(0, 1));
  const at::Tensor areas = box_areas(rois);
  at::Tensor levels = at::zeros_like(areas, at::kLong);
  RoiAlignOptions align{{}, size, options.samples};
  for (const int64_t stride : strides) {
    // A hair less, so that a box of exactly that side is not at the mercy of rounding.
    const double least_side = options.canonical_size * static_cast<double>(stride) / 16 * std::exp2(-1e-6);
    if (!align.scales.empty()) levels = levels + (areas >= least_side * least_side);
    align.scales.push_back(1 / static_cast<double>(stride));
  }
  return roi_align(maps, rois, rows.select(images_of_rows(boxes)), without_padding(levels, rows), align);
}

RoiTower::RoiTower(int64_t channels, const std::vector<int64_t>& widths, bool batch_norm) : width_(channels) {
  for (const int64_t width : widths)
    blocks_.push_back(
        append<ConvBlock>(ConvShape{std::exchange(width_, width), width, 3}, batch_norm, Activation::relu));
}

at::Tensor RoiTower::forward_valid(at::Tensor features, const at::Tensor& valid) {
  for (const auto& block : blocks_) features = block->forward_valid(features, valid);
  return features;
}

BoxHead::BoxHead(int64_t channels, const BoxHeadOptions& options, int64_t classes)
    : pooled_size_(options.pooled_size),
      tower_(register_module("tower", std::make_shared<RoiTower>(channels, options.convolutions, options.batch_norm))) {
  const auto hidden = register_module("hidden", std::make_shared<Sequence>());
  int64_t in = tower_->width() * pooled_size_ * pooled_size_;
  for (const int64_t width : options.hidden) {
    hidden_.push_back(hidden->append<Linear>(in, width, 1 / std::sqrt(3 * in)));
    in = width;
  }
  classify_ = register_module("classes", std::make_shared<Linear>(in, 1 + classes, 0.01));
  regress_ = register_module("boxes", std::make_shared<Linear>(in, 4 * (1 + classes), 0.001));
}

BoxHead::Output BoxHead::forward(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& valid) {
  const LiveRows rows(valid.flatten());
  at::Tensor features = tower_->forward_valid(pyramid.pool(boxes, rows, pooled_size_), rows.valid()).flatten(1);
  for (const auto& layer : hidden_) features = layer->forward(features).relu_();
  return {rows.restore(at_least_float(classify_->forward(features))).view({boxes.size(0), boxes.size(1), -1}),
          rows.restore(at_least_float(regress_->forward(features))).view({boxes.size(0), boxes.size(1), -1, 4})};
}

MaskHead::MaskHead(int64_t channels, const MaskHeadOptions& options, int64_t classes)
    : pooled_size_(options.pooled_size),
      tower_(register_module("tower", std::make_shared<RoiTower>(channels, options.convolutions, options.batch_norm))) {
  const int64_t width = tower_->width();
  const auto upsample = register_module("upsample", std::make_shared<Module>());
  upsample_weight_ = upsample->register_parameter(
      "weight", at::empty({width, width, 2, 2}).normal_(0, std::sqrt(2.0 / static_cast<double>(width))));
  upsample_bias_ = upsample->register_parameter("bias", at::zeros({width}));
  output_ =
      register_module("output", std::make_shared<Conv2d>(ConvShape{.in = width, .out = 1 + classes, .bias = true}));
  output_->weight.detach().normal_(0, 0.01);
}

at::Tensor MaskHead::logits(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& labels,
                            const LiveRows& rows) {
  const at::Tensor features = tower_->forward_valid(pyramid.pool(boxes, rows, pooled_size_), rows.valid());
  const at::Tensor all = output_->forward(at::conv_transpose2d(features, upsample_weight_, upsample_bias_, 2).relu_());
  const at::Tensor own = rows.select(labels.flatten()).view({-1, 1, 1, 1}).expand({-1, 1, all.size(2), all.size(3)});
  return at_least_float(all.gather(1, own).squeeze(1));
}

at::Tensor MaskHead::probabilities(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& labels,
                                   const at::Tensor& valid) {
  const LiveRows rows(valid.flatten());
  return rows.restore(logits(pyramid, boxes, labels, rows).sigmoid()).unflatten(0, {boxes.size(0), boxes.size(1)});
}

at::Tensor MaskHead::loss(const Pyramid& pyramid, const SampledRois& rois, const BoxTargets& targets) {
  if (!targets.masks.defined()) throw RunError("the batch has boxes but no masks, which Mask R-CNN needs");
  const at::Tensor windows = take_rows(targets.windows, rois.rows).to(rois.boxes.scalar_type());
  const at::Tensor valid = (rois.labels > 0) & (windows.select(2, 2) > 0);
  const LiveRows rows(valid.flatten());
  const at::Tensor predicted = logits(pyramid, rois.boxes, rois.labels.clamp_min(0), rows);

  // Each object's window is an image of its own to RoIAlign.
  const auto origin_and_step = windows.chunk(2, 2);
  const at::Tensor in_window =
      ((rois.boxes.unflatten(2, {2, 2}) - origin_and_step[0].unsqueeze(2)) / origin_and_step[1].unsqueeze(2))
          .view({-1, 4});
  const at::Tensor objects = rows.select(images_of_rows(rois.boxes) * targets.masks.size(1) + rois.rows.flatten());
  const at::Tensor planes = targets.masks.flatten(0, 1).unsqueeze(1).to(predicted.scalar_type()).div_(UINT8_MAX);
  const at::Tensor wanted = roi_align({planes}, rows.select(in_window), objects,
                                      without_padding(at::zeros_like(objects), rows), {{1}, predicted.size(1), 0});

  const at::Tensor errors =
      at::binary_cross_entropy_with_logits(predicted, wanted.squeeze(1), {}, {}, at::Reduction::None);
  return rows.restore(errors.mean({1, 2})).sum() / valid.sum().clamp_min(1);
}

}  // namespace fovea

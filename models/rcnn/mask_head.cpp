#include <fovea/core/base/error.h>
#include <fovea/core/ops/initialization.h>
#include <fovea/core/ops/roi_align.h>
#include <fovea/core/ops/selection.h>
#include <fovea/models/rcnn/mask_head.h>
#include <fovea/models/rcnn/mask_output.h>

namespace fovea {

namespace {

/// [live rows, size, size]: the part of its object's mask that each RoI covers.
///
/// The targets hold each mask as a small picture of a window around its object. `windows`, [batch, count, 4], has the
/// origin and the pixel size of each RoI's. The RoI is moved into that picture's pixels, and RoIAlign crops it as if
/// every picture were an image.
at::Tensor mask_targets(const SampledRois& rois, const at::Tensor& windows, const at::Tensor& masks,
                        const LiveRows& rows, const at::Tensor& like) {
  const at::Tensor origins = windows.narrow(2, 0, 2).unsqueeze(2);
  const at::Tensor steps = windows.narrow(2, 2, 2).unsqueeze(2);
  const at::Tensor in_window = ((rois.boxes.unflatten(2, {2, 2}) - origins) / steps).view({-1, 4});
  const at::Tensor pictures = masks.flatten(0, 1).unsqueeze(1).to(like.scalar_type()).div_(UINT8_MAX);
  const at::Tensor own_picture = rows.select(images_of_rows(rois.boxes) * masks.size(1) + rois.rows.flatten());
  const at::Tensor levels = without_padding(at::zeros_like(own_picture), rows);
  const RoiAlignOptions align{.scales = {1}, .size = like.size(1), .samples = 0};
  return roi_align({pictures}, rows.select(in_window), own_picture, levels, align).squeeze(1);
}

}  // namespace

MaskHead::MaskHead(int64_t channels, const MaskHeadOptions& options, int64_t classes)
    : pooled_size_(options.pooled_size),
      tower_(register_module("tower", std::make_shared<RoiTower>(channels, options.convolutions, options.batch_norm))) {
  const int64_t width = tower_->width();
  const auto upsample = register_module("upsample", std::make_shared<Module>());
  upsample_weight_ = upsample->register_parameter(
      "weight", draw_normal(at::empty({width, width, 2, 2}), std::sqrt(2.0 / static_cast<double>(width))));
  upsample_bias_ = upsample->register_parameter("bias", at::zeros({width}));
  output_ =
      register_module("output", std::make_shared<Conv2d>(ConvShape{.in = width, .out = 1 + classes, .bias = true}));
  draw_normal(output_->weight, 0.01);
}

at::Tensor MaskHead::logits(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& labels,
                            const LiveRows& rows) {
  const at::Tensor features = tower_->forward_valid(pyramid.pool(boxes, rows, pooled_size_), rows.valid());
  const bool defers_bias = fuses_mask_output(features, upsample_bias_);
  const at::Tensor upsampled =
      at::conv_transpose2d(features, upsample_weight_, defers_bias ? at::Tensor() : upsample_bias_, 2);
  return own_class_logits(upsampled, defers_bias ? upsample_bias_ : at::Tensor(), *output_,
                          rows.select(labels.flatten()), rows.valid());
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
  const at::Tensor wanted = mask_targets(rois, windows, targets.masks, rows, predicted);
  const at::Tensor errors = at::binary_cross_entropy_with_logits(predicted, wanted, {}, {}, at::Reduction::None);
  return rows.restore(errors.mean({1, 2})).sum() / valid.sum().clamp_min(1);
}

}  // namespace fovea

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/ops/resize.h>
#include <fovea/core/ops/resized.h>
#include <fovea/losses/segmentation.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/class_weights.h>
#include <fovea/models/segformer/segformer.h>

namespace fovea {
namespace {

int64_t published_head_width(const std::string& backbone) {
  return backbone.starts_with("mit_") && backbone != "mit_b0" && backbone != "mit_b1" ? 768 : 256;
}

std::shared_ptr<Backbone> finest_backbone(const ModelOptions& common) {
  std::shared_ptr<Backbone> backbone = make_backbone(common);
  backbone->use_tap(FeatureTap::every_patch);
  return backbone;
}

}  // namespace

SegFormer::SegFormer(const ModelOptions& common, const SegFormerOptions& options, const ClassTable& classes)
    : options_(options),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", finest_backbone(common))),
      head_(register_module(
          "head", std::make_shared<SegFormerHead>(backbone_->feature_shapes(),
                                                  options.head_width.value_or(published_head_width(common.backbone)),
                                                  options.dropout, classes.size()))),
      class_weights_(register_module("loss", std::make_shared<Module>())
                         ->register_buffer("class_weights", weights_by_class(options.loss.class_weights, classes))) {}

at::Tensor SegFormer::logits(const at::Tensor& images) {
  return experimental::offer_logits(head_->forward(backbone_->forward(normalize_->forward(images))));
}

at::Tensor SegFormer::logits_at_input_size(const at::Tensor& images) {
  return resize_bilinear(at_least_float(logits(images)).contiguous(), images.size(2), images.size(3));
}

NamedTensors SegFormer::losses(const Batch& batch) {
  const at::Tensor& masks = batch.targets.as<PixelTargets>().masks;
  const SegmentationLossOptions& loss = options_.loss;
  // Only Dice's loss needs every class's probability at every pixel.
  const at::Tensor log_probabilities = loss.dice > 0 ? logits_at_input_size(batch.images).log_softmax(1) : at::Tensor();
  const at::Tensor likelihoods = loss.dice > 0 ? at::Tensor() : pixel_likelihoods(logits(batch.images), masks);
  const auto cross_entropy = [&](double focal_gamma) {
    return loss.dice > 0 ? pixel_cross_entropy(log_probabilities, masks, class_weights_, focal_gamma)
                         : experimental::likelihood_loss(likelihoods, masks, class_weights_, focal_gamma);
  };
  NamedTensors terms;
  if (loss.cross_entropy > 0) terms.push_back({"cross_entropy", loss.cross_entropy * cross_entropy(0)});
  if (loss.dice > 0) terms.push_back({"dice", loss.dice * dice_loss(log_probabilities, masks, class_weights_)});
  if (loss.focal > 0) terms.push_back({"focal", loss.focal * cross_entropy(loss.focal_gamma)});
  return terms;
}

NamedTensors SegFormer::predict(const at::Tensor& images) {
  const at::Tensor full_size = logits_at_input_size(images);
  if (options_.output == SegmentationOutput::class_ids) return {{"class_ids", full_size.argmax(1)}};
  return {{"scores", full_size.softmax(1)}};
}

WeightLayout SegFormer::weight_layout() const {
  WeightLayout layout{.backbone_namings = backbone_->namings(),
                      .head_aliases = head_->aliases(),
                      .class_modules = {{"head.output"}},
                      .from_spec = {"normalize", "loss"}};
  for (Rename& alias : layout.head_aliases) alias.own.insert(0, "head.");
  return layout;
}

}  // namespace fovea

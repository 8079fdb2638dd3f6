#include <fmt/format.h>

#include <fovea/core/ops/batch_norm.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/class_weights.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/detection/matcher.h>
#include <fovea/models/ssd/ssd.h>
#include <fovea/models/ssd/torchvision_names.h>

namespace fovea {

Ssd::Ssd(const ModelOptions& common, const SsdOptions& options, const ClassTable& classes)
    : options_(options.resolved(common)),
      is_original_(options.is_original(common)),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", make_backbone(common))),
      features_(register_module(
          "neck", is_original_ ? make_original_ssd_features(*backbone_) : make_ssd_features(*backbone_, options_))),
      head_(register_module("head", std::make_shared<SsdHead>(features_->channels(), options_, classes.size()))),
      anchors_(register_module("anchors", std::make_shared<SsdAnchors>(options_.anchors))),
      class_weights_(register_class_weights(*this, options.loss.class_weights, classes, /*has_background=*/true)) {
  if (!options.lite) return;
  for (BatchNorm* norm : batch_norms_of(*features_)) norm->eps = 1e-3;
  for (BatchNorm* norm : batch_norms_of(*head_)) norm->eps = 1e-3;
}

Ssd::Predictions Ssd::run(const at::Tensor& images) {
  const std::vector<at::Tensor> maps = features_->forward(backbone_->forward(normalize_->forward(images)));
  return {head_->forward(maps), anchors_->over(maps, images.size(2), images.size(3))};
}

NamedTensors Ssd::losses(const Batch& batch) {
  const auto [output, anchors] = run(batch.images);
  return head_->losses(output, anchors, batch.targets.as<BoxTargets>(), class_weights_);
}

NamedTensors Ssd::predict(const at::Tensor& images) {
  const auto [output, anchors] = run(images);
  const at::Tensor decoded = BoxCoder{options_.code_scales}.decode(output.codes, anchors);
  const at::Tensor boxes = clip_boxes(decoded, images.size(2), images.size(3));
  const at::Tensor scores = output.logits.softmax(2).slice(2, 1);
  if (options_.output == experimental::SsdOutput::raw) return {{"boxes", boxes}, {"scores", scores}};
  return suppress(boxes, scores, options_.nms).to_outputs();
}

std::optional<BoxReach> Ssd::box_reach(int64_t height, int64_t width) {
  return reach_of_anchors(run(at::zeros({1, normalize_->input_channels(), height, width})).anchors,
                          options_.loss.positive_iou, "model.anchors");
}

WeightLayout Ssd::weight_layout() const {
  WeightLayout layout{.backbone_namings = backbone_->namings(), .from_spec = {"normalize", "anchors", "loss"}};
  for (size_t level = 0; level < options_.anchors.levels(); ++level) {
    layout.class_modules.push_back(
        {fmt::format("head.classes.{}{}", level, options_.lite ? ".1" : ""), /*has_background=*/true});
  }
  if (is_original_) add_ssd300_names(layout);
  if (options_.lite) add_ssdlite_names(layout);
  return layout;
}

}  // namespace fovea

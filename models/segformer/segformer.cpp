#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/metrics/segmentation.h>
#include <fovea/core/ops/resize.h>
#include <fovea/losses/segmentation.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/segformer/decoder.h>
#include <fovea/models/segformer/segformer.h>

namespace fovea {
namespace {

at::Tensor weights_by_class(const std::map<std::string, double>& by_name, const ClassTable& classes) {
  std::vector<float> weights(classes.size(), 1);
  for (const auto& [name, weight] : by_name) {
    weights[classes.index_of(name, "model.loss.class_weights")] = static_cast<float>(weight);
  }
  return at::tensor(weights);
}

int64_t published_head_width(const std::string& backbone) {
  return backbone.starts_with("mit_") && backbone != "mit_b0" && backbone != "mit_b1" ? 768 : 256;
}

}  // namespace

void SegmentationLossOptions::declare(Fields& fields) {
  fields.add("cross_entropy", cross_entropy, "The weight of this term; 0 leaves it out.", at_least(0));
  fields.add("dice", dice, "Likewise.", at_least(0));
  fields.add("focal", focal, "Likewise.", at_least(0));
  fields.add("focal_gamma", focal_gamma, "The focal loss's exponent.", at_least(0));
  fields.add("class_weights", class_weights, "By class name, for all three terms; the others weigh 1.", at_least(0));
  fields.require(
      "cross_entropy", [this] { return cross_entropy + dice + focal > 0; },
      "is 0, as are dice and focal, so there is no loss");
}

void SegFormerOptions::declare(Fields& fields) {
  fields.add("head_width", head_width, "Unset, 768 for MiT-B2 to B5 and 256 for the other backbones.",
             between(1, 65536));
  fields.add("dropout", dropout, "Of whole channels, before the last layer.", fraction_below_one);
  fields.add("output", output, "What the model and its export give, at the input's size.");
  fields.add("tile_overlap", tile_overlap, "With `resize: tiles`, the share of a side that neighbours have in common.",
             between(0, 0.9));
  fields.add("loss", loss, "");
}

SegFormer::SegFormer(const ModelOptions& common, const SegFormerOptions& options, const ClassTable& classes)
    : options_(options),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", make_backbone(common))),
      head_(register_module(
          "head", std::make_shared<SegFormerHead>(backbone_->feature_shapes(),
                                                  options.head_width.value_or(published_head_width(common.backbone)),
                                                  options.dropout, classes.size()))),
      class_weights_(register_module("loss", std::make_shared<Module>())
                         ->register_buffer("class_weights", weights_by_class(options.loss.class_weights, classes))) {}

at::Tensor SegFormer::logits(const at::Tensor& images) {
  return head_->forward(backbone_->forward(normalize_->forward(images)));
}

at::Tensor SegFormer::logits_at_input_size(const at::Tensor& images) {
  return resize_bilinear(at_least_float(logits(images)).contiguous(), images.size(2), images.size(3));
}

NamedTensors SegFormer::losses(const Batch& batch) {
  const at::Tensor log_probabilities = logits_at_input_size(batch.images).log_softmax(1);
  const at::Tensor& masks = batch.targets.as<PixelTargets>().masks;
  const SegmentationLossOptions& loss = options_.loss;
  NamedTensors terms;
  if (loss.cross_entropy > 0)
    terms.push_back(
        {"cross_entropy", loss.cross_entropy * pixel_cross_entropy(log_probabilities, masks, class_weights_)});
  if (loss.dice > 0) terms.push_back({"dice", loss.dice * dice_loss(log_probabilities, masks, class_weights_)});
  if (loss.focal > 0)
    terms.push_back(
        {"focal", loss.focal * pixel_cross_entropy(log_probabilities, masks, class_weights_, loss.focal_gamma)});
  return terms;
}

NamedTensors SegFormer::predict(const at::Tensor& images) {
  const at::Tensor full_size = logits_at_input_size(images);
  if (options_.output == SegmentationOutput::class_ids) return {{"class_ids", full_size.argmax(1)}};
  return {{"scores", full_size.softmax(1)}};
}

WeightLayout SegFormer::weight_layout() const {
  WeightLayout layout{backbone_->namings(), head_->aliases(), {{"head.output"}}, {"normalize", "loss"}};
  for (Rename& alias : layout.head_aliases) alias.own.insert(0, "head.");
  return layout;
}

SegFormerNetwork::SegFormerNetwork() {
  options.type = "segformer";
  options.backbone = "mit_b0";
  options.input_size = {512, 512};
}

void SegFormerNetwork::declare(Fields& fields) {
  Network::declare(fields);
  segformer.declare(fields);
  fields.require(
      "resize", [this] { return options.resize != ResizeRule::center_crop; },
      "is center_crop, which would leave part of each image without a result", "use stretch, letterbox or tiles");
}

TrainOptions SegFormerNetwork::train_defaults() const {
  return {.batch_size = 8, .optimizer = {.groups = {{"head", 10}}}, .schedule = {ScheduleType::polynomial}};
}

std::shared_ptr<Model> SegFormerNetwork::make_model(const ClassTable& classes) const {
  return std::make_shared<SegFormer>(options, segformer, classes);
}

std::unique_ptr<Decoder> SegFormerNetwork::make_decoder(const ClassTable& classes) const {
  return std::make_unique<LabelMapDecoder>(options.input_format(), classes.size(), segformer.tile_overlap);
}

std::unique_ptr<Evaluator> SegFormerNetwork::make_evaluator(const ClassTable& classes) const {
  return std::make_unique<SegmentationEvaluator>(classes);
}

// Masks of four by four patches, some of them ignored.
Batch SegFormerNetwork::example_batch(int64_t size, const ClassTable& classes, Random& random) const {
  Batch batch = example_images(size, random);
  std::vector<float> patches(size * 16);
  for (float& patch : patches) patch = static_cast<float>(random.integer(ignored_pixel, classes.size() - 1));
  const at::Tensor masks =
      at::upsample_nearest2d(at::tensor(patches).view({size, 1, 4, 4}), batch.images.sizes().slice(2));
  batch.targets = PixelTargets{masks.squeeze(1).to(at::kShort)};
  return batch;
}

}  // namespace fovea

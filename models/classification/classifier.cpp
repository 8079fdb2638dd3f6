#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/dropout.h>
#include <fovea/losses/classification.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/class_weights.h>
#include <fovea/models/classification/classifier.h>

namespace fovea {
namespace {

/// Dropout follows each hidden layer, or the embedding where there is none.
class ClassifierHead : public Layer {
 public:
  ClassifierHead(const ClassifierLayout& layout, int64_t width, double dropout, int64_t classes)
      : activation_(layout.activation), dropout_(child<Dropout>("dropout", dropout)) {
    const auto hidden = child<Sequence>("hidden");
    for (const int64_t next : layout.hidden_widths) {
      hidden_.push_back(hidden->append<Linear>(std::exchange(width, next), next, initial_deviation));
    }
    output_ = child<Linear>("output", width, classes, initial_deviation);
  }

  at::Tensor forward(const at::Tensor& embedding) override {
    at::Tensor features = embedding;
    if (hidden_.empty()) features = dropout_->forward(features);
    for (const auto& layer : hidden_) features = dropout_->forward(activate(layer->forward(features), activation_));
    return output_->forward(features);
  }

 private:
  static constexpr double initial_deviation = 0.01;

  Activation activation_;
  std::shared_ptr<Dropout> dropout_;
  std::vector<std::shared_ptr<Linear>> hidden_;
  std::shared_ptr<Linear> output_;
};

}  // namespace

Classifier::Classifier(const ModelOptions& common, const ClassifierOptions& options, const ClassTable& classes)
    : is_multi_label_(options.multi_label),
      label_smoothing_(options.label_smoothing),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", make_backbone(common))) {
  const ClassifierLayout& layout = backbone_->classifier_layout();
  const double dropout = options.dropout.value_or(layout.dropout);
  head_ = register_module(
      "head", std::make_shared<ClassifierHead>(layout, backbone_->embedding_width(), dropout, classes.size()));
  class_weights_ = register_class_weights(*this, options.class_weights, classes, /*has_background=*/false);
}

at::Tensor Classifier::logits(const at::Tensor& images) {
  const at::Tensor embedding = gets_features_ ? images.flatten(1) : backbone_->embedding(normalize_->forward(images));
  return experimental::offer_logits(head_->forward(embedding));
}

at::Tensor Classifier::features_of(const at::Tensor& images) {
  return backbone_->embedding(normalize_->forward(images)).unsqueeze(2).unsqueeze(3);
}

// LibTorch's own layers, which a program's backbone may have, draw and keep statistics whether or not they learn.
bool Classifier::has_fixed_features() {
  const auto drops = [](const std::shared_ptr<Module>& part) {
    return part->as<Dropout>() != nullptr && part->as<Dropout>()->drops();
  };
  const auto is_foreign = [](const std::shared_ptr<Module>& part) {
    return part->name().starts_with("torch::nn::") && part->name() != "torch::nn::Module";
  };
  const auto parts = backbone_->modules(/*include_self=*/false);
  return trainable_parameters(*backbone_).empty() &&
         std::ranges::none_of(batch_norms_of(*backbone_), &BatchNorm::learns) && std::ranges::none_of(parts, drops) &&
         std::ranges::none_of(parts, is_foreign);
}

NamedTensors Classifier::losses(const Batch& batch) {
  const auto& targets = batch.targets.as<ClassTargets>();
  const at::Tensor found = logits(batch.images);
  if (is_multi_label_) {
    if (!targets.presence.defined())
      throw RunError("model.multi_label is set, but the batch has one label an image",
                     "give each sample its `label_set`");
    return {{"binary_cross_entropy",
             experimental::multi_label_loss(found, targets.presence, label_smoothing_, class_weights_)}};
  }
  if (class_weights_.defined())
    return {{"cross_entropy",
             experimental::weighted_classification_loss(found, targets, label_smoothing_, class_weights_)}};
  return {{"cross_entropy", classification_loss(found, targets, label_smoothing_)}};
}

NamedTensors Classifier::predict(const at::Tensor& images) {
  const at::Tensor found = at_least_float(logits(images));
  return {{"scores", is_multi_label_ ? found.sigmoid() : found.softmax(1)}};
}

WeightLayout Classifier::weight_layout() const {
  WeightLayout layout{.backbone_namings = backbone_->namings(),
                      .head_aliases = backbone_->classifier_layout().aliases,
                      .class_modules = {{"head.output"}},
                      .from_spec = {"normalize", "loss"}};
  for (Rename& alias : layout.head_aliases) alias.own.insert(0, "head.");
  return layout;
}

}  // namespace fovea

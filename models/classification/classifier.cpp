#include <fovea/core/base/error.h>
#include <fovea/core/metrics/classification.h>
#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/dropout.h>
#include <fovea/losses/classification.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/classification/classifier.h>

namespace fovea {
namespace {

/// Dropout follows each hidden layer, or the pooling where there is none.
class ClassifierHead : public Layer {
 public:
  ClassifierHead(const ClassifierLayout& layout, int64_t channels, double dropout, int64_t classes)
      : pooled_size_(layout.pooled_size), activation_(layout.activation), dropout_(child<Dropout>("dropout", dropout)) {
    const auto hidden = child<Sequence>("hidden");
    int64_t width = channels * pooled_size_ * pooled_size_;
    for (const int64_t next : layout.hidden_widths) {
      hidden_.push_back(hidden->append<Linear>(std::exchange(width, next), next, initial_deviation));
    }
    output_ = child<Linear>("output", width, classes, initial_deviation);
  }

  at::Tensor forward(const at::Tensor& input) override {
    at::Tensor features = at::adaptive_avg_pool2d(input, {pooled_size_, pooled_size_}).flatten(1);
    if (hidden_.empty()) features = dropout_->forward(features);
    for (const auto& layer : hidden_) features = dropout_->forward(activate(layer->forward(features), activation_));
    return output_->forward(features);
  }

 private:
  static constexpr double initial_deviation = 0.01;

  int64_t pooled_size_;
  Activation activation_;
  std::shared_ptr<Dropout> dropout_;
  std::vector<std::shared_ptr<Linear>> hidden_;
  std::shared_ptr<Linear> output_;
};

class ClassScoreDecoder : public Decoder {
 public:
  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>&) const override {
    std::vector<Result> results;
    for (const at::Tensor& row : tensor_named(outputs, "scores").to(at::kFloat).contiguous().unbind()) {
      const float* scores = row.data_ptr<float>();
      results.emplace_back(ClassScores{{scores, scores + row.numel()}});
    }
    return results;
  }
};

}  // namespace

void ClassifierOptions::declare(Fields& fields) {
  fields.add("dropout", dropout,
             "In the head. Unset, 0 for ResNet and MiT, 0.5 for VGG and 0.2 for the mobile networks.",
             fraction_below_one);
  fields.add("deepstream_style", deepstream_style,
             "Whose names and scaling `--layout deepstream` takes: a `preprocess_mode` of TAO's TensorFlow classifier, "
             "or its PyTorch one of 5.x or 6.x.");
  fields.section(
      "loss",
      [this](Fields& loss) {
        loss.add("label_smoothing", label_smoothing, "The share of each target that is spread over all classes.",
                 fraction_below_one);
      },
      "");
}

Classifier::Classifier(const ModelOptions& common, const ClassifierOptions& options, int64_t classes)
    : label_smoothing_(options.label_smoothing),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", make_backbone(common))) {
  const ClassifierLayout& layout = backbone_->classifier_layout();
  head_ = register_module("head", std::make_shared<ClassifierHead>(layout, backbone_->feature_shapes().back().channels,
                                                                   options.dropout.value_or(layout.dropout), classes));
}

at::Tensor Classifier::logits(const at::Tensor& images) {
  return head_->forward(backbone_->forward(normalize_->forward(images)).back());
}

NamedTensors Classifier::losses(const Batch& batch) {
  return {
      {"cross_entropy", classification_loss(logits(batch.images), batch.targets.as<ClassTargets>(), label_smoothing_)}};
}

NamedTensors Classifier::predict(const at::Tensor& images) {
  return {{"scores", at_least_float(logits(images)).softmax(1)}};
}

WeightLayout Classifier::weight_layout() const {
  WeightLayout layout{backbone_->namings(), backbone_->classifier_layout().aliases, {{"head.output"}}};
  for (Rename& alias : layout.head_aliases) alias.own.insert(0, "head.");
  return layout;
}

ClassificationNetwork::ClassificationNetwork() {
  options.type = "classification";
  options.resize = ResizeRule::center_crop;
}

void ClassificationNetwork::declare(Fields& fields) {
  Network::declare(fields);
  classifier.declare(fields);
  fields.require(
      "resize", [this] { return options.resize != ResizeRule::tiles; }, "is tiles, which is for segmentation",
      "use center_crop, stretch or letterbox");
}

std::shared_ptr<Model> ClassificationNetwork::make_model(const ClassTable& classes) const {
  return std::make_shared<Classifier>(options, classifier, classes.size());
}

std::unique_ptr<Decoder> ClassificationNetwork::make_decoder(const ClassTable&) const {
  return std::make_unique<ClassScoreDecoder>();
}

std::unique_ptr<Evaluator> ClassificationNetwork::make_evaluator(const ClassTable& classes) const {
  return std::make_unique<ClassificationEvaluator>(classes);
}

Batch ClassificationNetwork::example_batch(int64_t size, const ClassTable& classes, Random& random) const {
  Batch batch = example_images(size, random);
  std::vector<int64_t> labels(size);
  for (int64_t& label : labels) label = random.integer(0, classes.size() - 1);
  batch.targets = ClassTargets{at::tensor(labels, at::kLong)};
  return batch;
}

}  // namespace fovea

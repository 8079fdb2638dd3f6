#include <fovea/core/metrics/evaluators.h>
#include <fovea/models/classification/classifier.h>

namespace fovea::experimental {

namespace {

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

ClassificationNetwork::ClassificationNetwork() {
  options.type = "classification";
  options.resize = ResizeRule::center_crop;
}

void ClassificationNetwork::declare(Fields& fields) {
  Network::declare(fields);
  fields.add("interpolation", options.interpolation,
             "How `resize` works. `bilinear` and `bicubic` follow Pillow's, which published models were scored with; "
             "`fast` decodes less.");
  fields.add("crop_rounding", options.crop_rounding,
             "Where those two start a `center_crop` that falls between pixels: `down` as transformers does, `even` as "
             "timm does.");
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
  return make_classification_evaluator(classes);
}

Batch ClassificationNetwork::example_batch(int64_t size, const ClassTable& classes, Random& random) const {
  Batch batch = example_images(size, random);
  std::vector<int64_t> labels(size);
  for (int64_t& label : labels) label = random.integer(0, classes.size() - 1);
  batch.targets = ClassTargets{at::tensor(labels, at::kLong)};
  return batch;
}

}  // namespace fovea::experimental

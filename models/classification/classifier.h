#pragma once

#include <fovea/core/ops/normalize.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/network.h>

namespace fovea {

/// TAO's classifiers differ in their inputs and names: TensorFlow's three `preprocess_mode`s, and PyTorch's of 5 and 6.
enum class TaoClassifier { caffe, torch, tf, pyt5, pyt6 };
inline std::vector<std::string> choice_names(TaoClassifier) { return {"caffe", "torch", "tf", "pyt5", "pyt6"}; }

struct ClassifierOptions {
  std::optional<double> dropout;
  double label_smoothing = 0;
  TaoClassifier deepstream_style = TaoClassifier::caffe;

  void declare(Fields& fields);
};

/// A backbone under the head that it was published with. `predict` gives "scores", [batch, classes], summing to 1.
class Classifier : public Model {
 public:
  Classifier(const ModelOptions& common, const ClassifierOptions& options, int64_t classes);

  at::Tensor logits(const at::Tensor& images);
  NamedTensors losses(const Batch& batch) override;
  NamedTensors predict(const at::Tensor& images) override;
  WeightLayout weight_layout() const override;

 private:
  double label_smoothing_;
  std::shared_ptr<Normalize> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<Layer> head_;
};

class ClassificationNetwork : public Network {
 public:
  ClassificationNetwork();

  ClassifierOptions classifier;

  void declare(Fields& fields) override;
  std::string task() const override { return "classification"; }
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;
  std::unique_ptr<Evaluator> make_evaluator(const ClassTable& classes) const override;
  Batch example_batch(int64_t size, const ClassTable& classes, Random& random) const override;
};

}  // namespace fovea

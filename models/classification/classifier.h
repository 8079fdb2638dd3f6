#pragma once

#include <fovea/core/model/frozen_features.h>
#include <fovea/core/model/taps.h>
#include <fovea/core/ops/normalize.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/classification/network.h>
#include <fovea/models/network.h>

namespace fovea {

using experimental::ClassificationNetwork;
using experimental::ClassifierOptions;

/// A backbone under the head that it was published with. `predict` gives "scores", [batch, classes], which sum to 1
/// unless it is multi-label.
class Classifier : public Model, public FrozenFeatures, public experimental::WithLogits {
 public:
  Classifier(const ModelOptions& common, const ClassifierOptions& options, const ClassTable& classes);

  at::Tensor logits(const at::Tensor& images) override;
  bool has_exclusive_classes() const override { return !is_multi_label_; }
  NamedTensors losses(const Batch& batch) override;
  NamedTensors predict(const at::Tensor& images) override;
  WeightLayout weight_layout() const override;

  bool has_fixed_features() override;
  at::Tensor features_of(const at::Tensor& images) override;
  void expect_features() override { gets_features_ = true; }

 private:
  bool gets_features_ = false;
  bool is_multi_label_;
  double label_smoothing_;
  std::shared_ptr<Normalize> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<Layer> head_;
  at::Tensor class_weights_;
};

}  // namespace fovea

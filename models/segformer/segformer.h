#pragma once

#include <map>

#include <fovea/core/ops/normalize.h>
#include <fovea/models/network.h>
#include <fovea/models/segformer/head.h>

namespace fovea {

enum class SegmentationOutput { scores, class_ids };
inline std::vector<std::string> choice_names(SegmentationOutput) { return {"scores", "class_ids"}; }

struct SegmentationLossOptions {
  double cross_entropy = 1;
  double dice = 0;
  double focal = 0;
  double focal_gamma = 2;
  std::map<std::string, double> class_weights;

  void declare(Fields& fields);
};

struct SegFormerOptions {
  std::optional<int64_t> head_width;
  double dropout = 0.1;
  SegmentationOutput output = SegmentationOutput::scores;
  double tile_overlap = 0.25;
  SegmentationLossOptions loss;

  void declare(Fields& fields);
};

/// Any backbone under SegFormer's head. `predict` gives, at the input's size, either "scores", [batch, classes, height,
/// width] and summing to 1, or "class_ids", [batch, height, width] in int64.
class SegFormer : public Model {
 public:
  SegFormer(const ModelOptions& common, const SegFormerOptions& options, const ClassTable& classes);

  /// At a quarter of the input's size.
  at::Tensor logits(const at::Tensor& images);
  NamedTensors losses(const Batch& batch) override;
  NamedTensors predict(const at::Tensor& images) override;
  WeightLayout weight_layout() const override;

 private:
  at::Tensor logits_at_input_size(const at::Tensor& images);

  SegFormerOptions options_;
  std::shared_ptr<Normalize> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<SegFormerHead> head_;
  at::Tensor class_weights_;
};

class SegFormerNetwork : public Network {
 public:
  SegFormerNetwork();

  SegFormerOptions segformer;

  void declare(Fields& fields) override;
  std::string task() const override { return "segmentation"; }
  TrainOptions train_defaults() const override;
  std::vector<std::string> keys_outside_graph() const override { return {"model.resize", "model.tile_overlap"}; }
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;
  std::unique_ptr<Evaluator> make_evaluator(const ClassTable& classes) const override;
  Batch example_batch(int64_t size, const ClassTable& classes, Random& random) const override;
};

}  // namespace fovea

#pragma once

#include <map>

#include <fovea/models/network.h>

namespace fovea::experimental {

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

class SegFormerNetwork : public Network {
 public:
  SegFormerNetwork();

  SegFormerOptions segformer;

  void declare(Fields& fields) override;
  std::string task() const override { return "segmentation"; }
  TrainOptions train_defaults() const override;
  std::vector<std::string> keys_outside_graph() const override { return {"model.resize", "model.tile_overlap"}; }
  void suggest_spec(const DataSummary& data, SpecDraft& draft) const override;
  void weigh_classes(const std::map<std::string, double>& weights) override;
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;
  std::unique_ptr<Evaluator> make_evaluator(const ClassTable& classes) const override;
  Batch example_batch(int64_t size, const ClassTable& classes, Random& random) const override;
};

}  // namespace fovea::experimental

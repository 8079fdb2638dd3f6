#pragma once

#include <fovea/models/detection/detector_network.h>
#include <fovea/models/detectnet/options.h>

namespace fovea::experimental {

class DetectNetNetwork : public DetectorNetwork {
 public:
  DetectNetNetwork();

  DetectNetOptions detectnet;

  void declare(Fields& fields) override;
  TrainOptions train_defaults() const override;
  std::vector<std::string> keys_outside_graph() const override {
    return {"model.resize", "model.evaluation", "model.tile_overlap", "model.clustering"};
  }
  std::vector<std::string> keys_of_each_run() const override { return {"model.auto_weighting", "model.weight_limits"}; }
  void suggest_spec(const DataSummary& data, SpecDraft& draft) const override;
  bool suits_preset(Preset preset) const override { return preset == Preset::fast; }
  void weigh_classes(const std::map<std::string, double>& weights) override;
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;
};

}  // namespace fovea::experimental

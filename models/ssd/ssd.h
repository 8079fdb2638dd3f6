#pragma once

#include <fovea/core/ops/normalize.h>
#include <fovea/models/detection/detector_network.h>
#include <fovea/models/ssd/features.h>
#include <fovea/models/ssd/options.h>

namespace fovea {

/// The single-shot detector of Liu et al., 2016, and SSDLite. `predict` gives the outputs of DetectionTensors, or with
/// `output: raw` every anchor's "boxes", [batch, anchors, 4], and "scores", [batch, anchors, classes].
class Ssd : public Model {
 public:
  Ssd(const ModelOptions& common, const SsdOptions& options, const ClassTable& classes);

  NamedTensors losses(const Batch& batch) override;
  NamedTensors predict(const at::Tensor& images) override;
  std::optional<BoxReach> box_reach(int64_t height, int64_t width) override;
  WeightLayout weight_layout() const override;

 private:
  struct Predictions {
    at::Tensor logits;   ///< [batch, anchors, 1 + classes], the background first
    at::Tensor codes;    ///< [batch, anchors, 4]
    at::Tensor anchors;  ///< [anchors, 4]
  };

  struct Level {
    std::shared_ptr<Layer> classify;
    std::shared_ptr<Layer> regress;
    at::Tensor anchor_sizes;
  };

  Predictions run(const at::Tensor& images);

  SsdOptions options_;
  bool is_original_;
  int64_t columns_;  ///< of the logits
  std::shared_ptr<Normalize> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<SsdFeatures> features_;
  std::vector<Level> levels_;
};

class SsdNetwork : public DetectorNetwork {
 public:
  SsdNetwork();

  SsdOptions ssd;

  void declare(Fields& fields) override;
  TrainOptions train_defaults() const override;
  std::vector<std::string> keys_outside_graph() const override;
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;
  void check_pretrained(const TransferReport& report) const override;
};

}  // namespace fovea

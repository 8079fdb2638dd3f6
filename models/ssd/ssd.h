#pragma once

#include <fovea/core/ops/normalize.h>
#include <fovea/models/ssd/anchors.h>
#include <fovea/models/ssd/features.h>
#include <fovea/models/ssd/head.h>
#include <fovea/models/ssd/network.h>

namespace fovea {

using experimental::SsdNetwork;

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
    SsdHead::Output head;
    at::Tensor anchors;  ///< [anchors, 4]
  };

  Predictions run(const at::Tensor& images);

  SsdOptions options_;
  bool is_original_;
  std::shared_ptr<Normalize> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<SsdFeatures> features_;
  std::shared_ptr<SsdHead> head_;
  std::shared_ptr<SsdAnchors> anchors_;
  at::Tensor class_weights_;
};

}  // namespace fovea

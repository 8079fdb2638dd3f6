#pragma once

#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/normalize.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/detection/detector_network.h>
#include <fovea/models/detectnet/options.h>

namespace fovea {

/// `predict`'s outputs, under the names that DeepStream's built-in parser looks for.
inline constexpr const char* coverage_output = "output_cov/Sigmoid";  ///< [batch, classes, height / 16, width / 16]
inline constexpr const char* box_output = "output_bbox/BiasAdd";      ///< [batch, 4 * classes, height / 16, width / 16]

/// A grid detector in the manner of DetectNet_v2: for each class, each cell gives its coverage by an object, and that
/// object's box.
class DetectNet : public Model {
 public:
  DetectNet(const ModelOptions& common, const DetectNetOptions& options, const ClassTable& classes);

  NamedTensors losses(const Batch& batch) override;
  NamedTensors predict(const at::Tensor& images) override;
  void after_step(Communicator& ranks, bool ends_epoch) override;
  std::optional<BoxReach> box_reach(int64_t height, int64_t width) override;
  WeightLayout weight_layout() const override;

 private:
  /// The coverage's logits and the box codes.
  std::pair<at::Tensor, at::Tensor> run(const at::Tensor& images);

  DetectNetOptions options_;

  std::shared_ptr<Normalize> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<Conv2d> coverage_head_;
  std::shared_ptr<Conv2d> box_head_;
  at::Tensor coverage_table_;
  at::Tensor class_weights_;       ///< [classes, 1], summing to 1
  at::Tensor foreground_weights_;  ///< [classes, 1, 1]
  // These are [classes, 2]: coverage, then box.
  at::Tensor objective_targets_;
  at::Tensor objective_weights_;
  at::Tensor step_costs_;   ///< this rank's, since the last step ended
  at::Tensor epoch_costs_;  ///< all ranks'
};

class DetectNetNetwork : public DetectorNetwork {
 public:
  DetectNetNetwork();

  DetectNetOptions detectnet;

  void declare(Fields& fields) override;
  TrainOptions train_defaults() const override;
  std::vector<std::string> keys_outside_graph() const override {
    return {"model.resize", "model.evaluation", "model.clustering"};
  }
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;
};

}  // namespace fovea

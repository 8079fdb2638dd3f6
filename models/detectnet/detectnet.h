#pragma once

#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/normalize.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/detectnet/network.h>
#include <fovea/models/detectnet/targets.h>

namespace fovea {

using experimental::DetectNetLossOptions;
using experimental::DetectNetNetwork;
using experimental::DetectNetOptions;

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
  /// [classes, 2]: the unweighted costs of coverage and of the box.
  at::Tensor costs_by_class(const at::Tensor& logits, const at::Tensor& codes, const GridTargets& targets) const;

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

}  // namespace fovea

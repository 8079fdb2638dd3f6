#pragma once

#include <fovea/core/model/taps.h>
#include <fovea/core/ops/normalize.h>
#include <fovea/models/segformer/head.h>
#include <fovea/models/segformer/network.h>

namespace fovea {

using experimental::SegFormerNetwork;
using experimental::SegFormerOptions;
using experimental::SegmentationLossOptions;
using experimental::SegmentationOutput;

/// Any backbone under SegFormer's head. `predict` gives, at the input's size, either "scores", [batch, classes, height,
/// width] and summing to 1, or "class_ids", [batch, height, width] in int64.
class SegFormer : public Model, public experimental::WithLogits {
 public:
  SegFormer(const ModelOptions& common, const SegFormerOptions& options, const ClassTable& classes);

  /// At a quarter of the input's size.
  at::Tensor logits(const at::Tensor& images) override;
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

}  // namespace fovea

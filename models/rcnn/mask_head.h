#pragma once

#include <fovea/models/rcnn/roi_features.h>
#include <fovea/models/rcnn/roi_sampling.h>

namespace fovea {

using experimental::MaskHeadOptions;

/// Predicts a small mask over each RoI, for each class.
class MaskHead : public torch::nn::Module {
 public:
  MaskHead(int64_t channels, const MaskHeadOptions& options, int64_t classes);

  /// [batch, count, size, size]: each box's mask for its label, which counts from 1. Padded rows are zeros.
  at::Tensor probabilities(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& labels,
                           const at::Tensor& valid);
  /// The mean binary cross-entropy of the positives whose objects have a mask.
  at::Tensor loss(const Pyramid& pyramid, const SampledRois& rois, const BoxTargets& targets);

 private:
  at::Tensor logits(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& labels, const LiveRows& rows);

  int64_t pooled_size_;
  std::shared_ptr<RoiTower> tower_;
  at::Tensor upsample_weight_;  ///< [in, out, 2, 2]
  at::Tensor upsample_bias_;
  std::shared_ptr<Conv2d> output_;
};

}  // namespace fovea

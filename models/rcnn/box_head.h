#pragma once

#include <fovea/models/rcnn/roi_features.h>
#include <fovea/models/rcnn/roi_sampling.h>

namespace fovea {

using experimental::BoxHeadOptions;

/// Classifies each RoI, and refines its box for each class.
class BoxHead : public torch::nn::Module {
 public:
  BoxHead(int64_t channels, const BoxHeadOptions& options, int64_t classes);

  /// Cross-entropy for every sampled RoI, and smooth L1 for a positive's box of its own class. Both are divided by the
  /// number of sampled RoIs.
  NamedTensors losses(const Pyramid& pyramid, const SampledRois& rois, const RcnnLossOptions& weights,
                      const at::Tensor& class_weights = {});

  struct Candidates {
    at::Tensor boxes;   ///< [batch, proposals, classes, 4]
    at::Tensor scores;  ///< [batch, proposals, classes]; -1 for padding and for boxes that are too small
  };

  /// `height` and `width` are the input's.
  Candidates predict(const Pyramid& pyramid, const Proposals& proposals, int64_t height, int64_t width);

 private:
  /// The background is class 0. Padded rows are zeros.
  struct Output {
    at::Tensor logits;  ///< [batch, count, 1 + classes]
    at::Tensor codes;   ///< [batch, count, 1 + classes, 4]
  };

  Output forward(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& valid);

  BoxHeadOptions options_;
  std::shared_ptr<RoiTower> tower_;
  std::vector<std::shared_ptr<Linear>> hidden_;
  std::shared_ptr<Linear> classify_;
  std::shared_ptr<Linear> regress_;
};

}  // namespace fovea

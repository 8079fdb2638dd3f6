#pragma once

#include <fovea/core/model/box_targets.h>
#include <fovea/core/ops/conv_block.h>
#include <fovea/models/rcnn/options.h>

namespace fovea {

using experimental::RcnnLossOptions;
using experimental::RpnOptions;
using experimental::SamplingOptions;

struct Proposals {
  at::Tensor boxes;  ///< [batch, count, 4]
  at::Tensor valid;  ///< [batch, count], bool
};

/// The region proposal network of Ren et al., 2015, with one head for all levels.
class Rpn : public torch::nn::Module {
 public:
  Rpn(int64_t channels, const std::vector<int64_t>& strides, const RpnOptions& options);

  /// For each level, in the order of its anchors.
  struct Scores {
    std::vector<at::Tensor> logits;   ///< [batch, anchors]
    std::vector<at::Tensor> codes;    ///< [batch, anchors, 4]
    std::vector<at::Tensor> anchors;  ///< [anchors, 4]
  };

  Scores forward(const std::vector<at::Tensor>& levels);
  /// Decodes each level's best anchors, cuts them off at the input's `height` and `width`, and keeps the best that NMS
  /// leaves within each level. No gradient goes through them.
  Proposals propose(const Scores& scores, int64_t height, int64_t width) const;
  /// Binary cross-entropy for a random sample of the anchors, and smooth L1 for the positives among them.
  NamedTensors losses(const Scores& scores, const BoxTargets& targets, const RcnnLossOptions& weights) const;

 private:
  RpnOptions options_;
  std::vector<int64_t> strides_;
  at::Tensor anchor_sizes_;  ///< [levels, anchors, 2]
  std::shared_ptr<Sequence> trunk_;
  std::shared_ptr<Conv2d> objectness_;
  std::shared_ptr<Conv2d> regression_;
};

}  // namespace fovea

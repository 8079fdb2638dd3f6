#pragma once

#include <fovea/core/model/box_targets.h>
#include <fovea/core/ops/selection.h>
#include <fovea/models/rcnn/conv_block.h>
#include <fovea/models/rcnn/options.h>

namespace fovea {

/// The pyramid's levels, ready to be pooled.
struct Pyramid {
  std::vector<at::Tensor> maps;  ///< at least FP32
  std::vector<int64_t> strides;
  PoolingOptions options;

  /// [live rows, channels, size, size]. `boxes` is [batch, count, 4]; each reads the level that suits its size.
  at::Tensor pool(const at::Tensor& boxes, const LiveRows& rows, int64_t size) const;
};

/// 3x3 convolutions on pooled RoIs.
class RoiTower : public Sequence {
 public:
  RoiTower(int64_t channels, const std::vector<int64_t>& widths, bool batch_norm);

  at::Tensor forward_valid(at::Tensor features, const at::Tensor& valid);
  int64_t width() const { return width_; }

 private:
  std::vector<std::shared_ptr<ConvBlock>> blocks_;
  int64_t width_;
};

class BoxHead : public torch::nn::Module {
 public:
  BoxHead(int64_t channels, const BoxHeadOptions& options, int64_t classes);

  /// The background is class 0. Padded rows are zeros.
  struct Output {
    at::Tensor logits;  ///< [batch, count, 1 + classes]
    at::Tensor codes;   ///< [batch, count, 1 + classes, 4]
  };

  Output forward(const Pyramid& pyramid, const at::Tensor& boxes, const at::Tensor& valid);

 private:
  int64_t pooled_size_;
  std::shared_ptr<RoiTower> tower_;
  std::vector<std::shared_ptr<Linear>> hidden_;
  std::shared_ptr<Linear> classify_;
  std::shared_ptr<Linear> regress_;
};

/// The RoIs that a step learns from, positives first. All are [batch, count], or that by 4.
struct SampledRois {
  at::Tensor boxes;
  at::Tensor labels;  ///< as in Matches
  at::Tensor rows;    ///< of their objects in the targets
};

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

#pragma once

#include <fovea/core/cpu/pending_map.h>
#include <fovea/core/ops/batch_norm.h>

namespace fovea::detail {

struct ChainStep {
  std::shared_ptr<Conv2d> convolution;
  std::shared_ptr<BatchNorm> norm;  ///< may be null

  static ChainStep of(const ConvNorm& both) {
    const auto layers = both.children();
    return {std::dynamic_pointer_cast<Conv2d>(layers.at(0)), std::dynamic_pointer_cast<BatchNorm>(layers.at(1))};
  }
};

/// Takes a map through convolutions and their batch norms. It gives what the layers' own `forward`s give. On the
/// CPU, pointwise and depthwise convolutions do their neighbouring norms' work, which saves most passes over memory.
class ConvNormChain {
 public:
  explicit ConvNormChain(at::Tensor input) : values_(std::move(input)) {}

  /// Its layers must outlive the chain.
  void add(const ChainStep& step);
  /// Multiplies by `gates`, [batch, channels, 1, 1].
  void scale(const at::Tensor& gates);
  /// The map so far. `residual`, if there is one, goes before the last norm's activation.
  at::Tensor result(const at::Tensor& residual = {});

 private:
  bool fuses(const ChainStep& step) const;
  cpu::PendingMap pending();

  at::Tensor values_;
  BatchNorm* norm_ = nullptr;  ///< still to be applied, as `gates_` are
  cpu::Moments moments_;       ///< for `norm_`, where its convolution was fused
  at::Tensor gates_;
};

/// A Sequence of convolutions, each alone or as a ConvNorm, that runs as one chain.
class ChainedSequence : public Sequence {
 public:
  void append_normed(const ConvShape& shape, Activation activation) {
    steps_.push_back(ChainStep::of(*append<ConvNorm>(shape, activation)));
  }

  std::shared_ptr<Conv2d> append_alone(const ConvShape& shape) {
    steps_.push_back({append<Conv2d>(shape)});
    return steps_.back().convolution;
  }

  at::Tensor forward(const at::Tensor& input) override;

 private:
  std::vector<ChainStep> steps_;
};

}  // namespace fovea::detail

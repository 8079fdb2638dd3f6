#pragma once

#include <fovea/core/ops/layer.h>

namespace fovea {

/// While training, zeroes parts of its input at random and scales up the rest.
class Dropout : public Layer {
 public:
  /// What is dropped together. `sample` is stochastic depth.
  enum class Unit { element, channel, sample };

  explicit Dropout(double rate, Unit unit = Unit::element) : rate_(rate), unit_(unit) {}
  at::Tensor forward(const at::Tensor& input) override;
  bool drops() const { return is_training() && rate_ != 0; }
  /// What `forward` multiplies by, for a unit other than `element`; undefined where it drops nothing.
  at::Tensor draw_factors(const at::Tensor& input) const;

 private:
  double rate_;
  Unit unit_;
};

}  // namespace fovea

#pragma once

#include <functional>

#include <fovea/core/model/tensors.h>

namespace fovea {

/// An exponential moving average of a model's floating-point weights, running statistics included.
class MovingAverage {
 public:
  MovingAverage(const TensorMap& weights, double decay);

  /// After step `step`, counted from 0. The decay is at most (1 + step) / (10 + step), or a short run's average would
  /// be mostly its initial weights.
  void update(int64_t step);

  /// Runs `work` with the average in the model, then restores the model's own weights.
  void with_average(const std::function<void()>& work);

  /// The live tensors, named "ema/<weight>".
  const TensorMap& state() const { return average_; }

 private:
  void exchange();

  double decay_;
  TensorMap weights_;  ///< under the same keys as `average_`
  TensorMap average_;
};

}  // namespace fovea

#pragma once

#include <functional>
#include <vector>

#include <ATen/ATen.h>

namespace fovea::fused {

using TrialTensors = std::vector<at::Tensor>;

/// A use of a shared layer, on which its fused kernel is compared with its twin. Whoever runs it says which of the two
/// the layer takes.
struct Trial {
  TrialTensors inputs;  ///< the gradients are compared of those that require one
  std::function<TrialTensors(const TrialTensors& inputs)> run;
  /// Multiplies every output's gradient. Zeros leave out elements so near a kink that rounding decides their slope.
  at::Tensor counted;
};

/// Draws a trial's inputs, the same ones every time and without touching LibTorch's generators.
class TrialData {
 public:
  /// Small trials have odd sizes, and are there to agree. A large one has the sizes of real work, and is also timed.
  TrialData(at::Device device, at::ScalarType type, bool is_large);

  at::Device device() const { return device_; }
  at::ScalarType type() const { return type_; }
  bool is_large() const { return is_large_; }

  /// Normally distributed, in FP32 but exact in `type`.
  at::Tensor normal(at::IntArrayRef sizes);
  /// From 0 to below `end`, in int64.
  at::Tensor integers(int64_t end, at::IntArrayRef sizes);
  /// These two require a gradient. A map is channels-last and in `type`.
  at::Tensor map(at::IntArrayRef sizes);
  at::Tensor parameter(at::IntArrayRef sizes);
  /// [sizes..., 4] in FP32, inside a square of `extent`. Their corners are whole numbers, so that IoUs tie.
  at::Tensor boxes(at::IntArrayRef sizes, int64_t extent, int64_t longest_side);

 private:
  at::Device device_;
  at::ScalarType type_;
  bool is_large_;
  at::Generator generator_;
};

/// Where `inputs` of an activation are not near a multiple of 3, at which the clamping activations have their kinks.
at::Tensor away_from_kinks(const at::Tensor& inputs);

}  // namespace fovea::fused

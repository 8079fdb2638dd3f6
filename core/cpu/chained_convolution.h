#pragma once

#include <array>
#include <memory>

#include <fovea/core/cpu/pending_map.h>
#include <fovea/core/cpu/pixel_runs.h>

namespace fovea::cpu {

/// One part of a convolution's forward pass.
template <class Number>
struct ForwardShare {
  int64_t part, parts;
  InputSide<Number> input;
  OutputSide<Number> output;
  const Number* filters;
};

template <class Number>
struct BackwardShare {
  int64_t part, parts;
  InputSide<Number> input;  ///< its `value_gradient` is null where nothing before it learns
  GradientSide<Number> output;
  const Number* filters;
  Number* filter_gradient;  ///< this part's, zeros at first; null where the filters are frozen
};

/// What differs between kinds of convolution.
class ChainedKernel {
 public:
  virtual ~ChainedKernel() = default;
  virtual std::array<int64_t, 4> output_sizes() const = 0;
  /// The weight and the bias, which may be undefined, as each pass wants them.
  virtual at::Tensor forward_filters(const at::Tensor& weight, const at::Tensor& bias) const = 0;
  virtual at::Tensor backward_filters(const at::Tensor& weight) const = 0;
  /// From the layout of `backward_filters` to the weight's own.
  virtual at::Tensor as_weight(const at::Tensor& filters) const = 0;
  virtual void forward(ForwardShare<float>& share) const = 0;
  virtual void forward(ForwardShare<double>& share) const = 0;
  virtual void backward(const BackwardShare<float>& share) const = 0;
  virtual void backward(const BackwardShare<double>& share) const = 0;
};

/// Runs `kernel` on all threads, with gradients for the input and all that is pending on it.
Convolved convolve_chained(const std::shared_ptr<const ChainedKernel>& kernel, const PendingMap& input,
                           const at::Tensor& weight, const at::Tensor& bias, bool takes_moments);

}  // namespace fovea::cpu

#pragma once

#include <fovea/core/base/activation_kind.h>
#include <fovea/core/ops/layer.h>

namespace fovea {

namespace detail {
class ConvNormChain;
}

struct ConvShape {
  int64_t in = 0;
  int64_t out = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t groups = 1;
  bool bias = false;
  int64_t dilation = 1;
  bool padded = true;
};

/// Odd kernels are padded by half their size, even ones not at all. Starts from He initialisation.
class Conv2d : public Layer {
 public:
  explicit Conv2d(const ConvShape& shape);
  at::Tensor forward(const at::Tensor& input) override;
  /// With an activation, which a GPU applies in one pass with the bias.
  at::Tensor forward_activated(const at::Tensor& input, Activation activation);

  at::Tensor weight;  ///< [out, in / groups, kernel, kernel]
  at::Tensor bias;    ///< [out], or undefined
  int64_t stride;

 private:
  friend class detail::ConvNormChain;

  at::Tensor convolve(const at::Tensor& input, const at::Tensor& own_bias) const;

  int64_t dilation_;
  bool padded_;
};

class Linear : public Layer {
 public:
  /// Weights start from a normal distribution with standard deviation `deviation`.
  Linear(int64_t in, int64_t out, double deviation);
  at::Tensor forward(const at::Tensor& input) override;

  at::Tensor weight;  ///< [out, in]
  at::Tensor bias;    ///< [out]
};

class MaxPool : public Layer {
 public:
  /// Padded as Conv2d is.
  MaxPool(int64_t kernel, int64_t step) : stride(step), kernel_(kernel) {}
  at::Tensor forward(const at::Tensor& input) override;

  int64_t stride;  ///< at 1, an even kernel passes its input on

 private:
  int64_t kernel_;
};

}  // namespace fovea

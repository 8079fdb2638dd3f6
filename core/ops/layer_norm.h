#pragma once

#include <fovea/core/ops/layer.h>

namespace fovea::experimental {

/// A transformer's residual stream, and its norm for the next branch.
struct NormalizedStream {
  at::Tensor stream;
  at::Tensor normalized;
};

/// Normalises the last dimension.
class LayerNorm : public Layer {
 public:
  explicit LayerNorm(int64_t width, double eps = 1e-5)
      : weight(register_parameter("weight", at::ones({width}))),
        bias(register_parameter("bias", at::zeros({width}))),
        eps_(eps) {}

  at::Tensor forward(const at::Tensor& input) override {
    return at::layer_norm(input, weight.sizes(), weight, bias, eps_);
  }

  /// For a result that only convolutions and matrix products read. Under autocast they would round it to half
  /// precision, so it may come in that type already.
  at::Tensor forward_for_products(const at::Tensor& input);

  /// The same for `stream + factors * branch`, whose precision stays. `factors` is [batch, 1, ...], or undefined for
  /// ones.
  NormalizedStream add_and_forward(const at::Tensor& stream, const at::Tensor& branch, const at::Tensor& factors);

  at::Tensor weight;
  at::Tensor bias;

 private:
  /// The result's type, where the fused kernel takes `input`.
  std::optional<at::ScalarType> fused_type_for(const at::Tensor& input) const;

  double eps_;
};

}  // namespace fovea::experimental

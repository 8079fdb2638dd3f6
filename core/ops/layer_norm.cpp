#include <fovea/core/fused/layer_norm.h>
#include <fovea/core/ops/fused_kernels.h>
#include <fovea/core/ops/layer_norm.h>

namespace fovea::experimental {

std::optional<at::ScalarType> LayerNorm::fused_type_for(const at::Tensor& input) const {
  const auto type = layer_norm_kernel.serves(input) ? fused::autocast_type_for(input) : std::nullopt;
  return type && weight.scalar_type() == at::kFloat && fused::suits_layer_norm(input, *type) ? type : std::nullopt;
}

at::Tensor LayerNorm::forward_for_products(const at::Tensor& input) {
  const std::optional<at::ScalarType> type = fused_type_for(input);
  return type ? fused::layer_norm(input, weight, bias, eps_, *type) : forward(input);
}

NormalizedStream LayerNorm::add_and_forward(const at::Tensor& stream, const at::Tensor& branch,
                                            const at::Tensor& factors) {
  const bool has_sample_factors =
      !factors.defined() || (factors.numel() == stream.size(0) && factors.size(0) == stream.size(0));
  if (fused_type_for(stream) == branch.scalar_type() && stream.scalar_type() == at::kFloat &&
      stream.sizes() == branch.sizes() && has_sample_factors) {
    const auto [sum, normalized] = fused::add_and_layer_norm(stream, branch, factors, weight, bias, eps_);
    return {sum, normalized};
  }
  const at::Tensor sum = stream + (factors.defined() ? branch * factors : branch);
  return {sum, forward_for_products(sum)};
}

}  // namespace fovea::experimental

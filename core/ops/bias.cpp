#include <fovea/core/fused/channel_line.h>
#include <fovea/core/ops/activation.h>
#include <fovea/core/ops/bias.h>
#include <fovea/core/ops/fused_kernels.h>

namespace fovea {

bool fuses_bias(const at::Tensor& input, const at::Tensor& bias) {
  return bias.defined() && bias_kernel.serves(input) && bias.scalar_type() == at::kFloat &&
         fused::is_channels_last(input);
}

at::Tensor add_bias(const at::Tensor& map, const at::Tensor& bias, Activation activation) {
  if (fuses_bias(map, bias) && fused::fuses(activation, /*has_residual=*/false))
    return fused::add_bias(map, bias, activation);
  return activate(map + bias.to(map.scalar_type()).view({-1, 1, 1}), activation);
}

}  // namespace fovea

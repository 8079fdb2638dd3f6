#include <fovea/core/ops/normalize.h>

namespace fovea {
namespace {

at::Tensor per_channel(const std::array<double, 3>& values) {
  return (at::tensor(values, at::kDouble) * 255).to(at::kFloat).view({1, 3, 1, 1});
}

}  // namespace

Normalize::Normalize(const std::array<double, 3>& mean, const std::array<double, 3>& deviation)
    : mean_(register_buffer("mean", per_channel(mean))), deviation_(register_buffer("std", per_channel(deviation))) {}

at::Tensor Normalize::forward(const at::Tensor& images) {
  return (images.to(mean_.scalar_type()) - mean_).div_(deviation_);
}

}  // namespace fovea

#include <fovea/core/ops/normalize.h>

namespace fovea {
namespace {

at::Tensor per_channel(const std::array<double, 3>& values) {
  return (at::tensor(values, at::kDouble) * 255).to(at::kFloat).view({1, 3, 1, 1});
}

}  // namespace

Normalize::Normalize(const std::array<double, 3>& mean, const std::array<double, 3>& deviation, bool grey)
    : mean_(register_buffer("mean", per_channel(mean))),
      deviation_(register_buffer("std", per_channel(deviation))),
      grey_(grey) {}

at::Tensor luma_of(const at::Tensor& rgb) {
  return rgb.narrow(1, 0, 1) * luma_shares[0] + rgb.narrow(1, 1, 1) * luma_shares[1] +
         rgb.narrow(1, 2, 1) * luma_shares[2];
}

at::Tensor Normalize::forward(const at::Tensor& images) {
  const at::Tensor values = images.to(mean_.scalar_type());
  if (grey_) return ((luma_of(values) - mean_) / deviation_).contiguous(images.suggest_memory_format());
  return (values - mean_).div_(deviation_);
}

}  // namespace fovea

#include <fovea/core/base/error.h>
#include <fovea/core/cpu/batch_norm.h>
#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/distributed/differentiable.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/batch_norm.h>

namespace fovea {

namespace {

/// [3, channels]: the count, the mean and the variance of the valid samples' values.
at::Tensor moments_of(const at::Tensor& values, const at::Tensor& valid) {
  const std::vector<int64_t> pooled{0, 2, 3};
  if (!valid.defined()) {
    const auto [variance, mean] = at::var_mean(values, pooled, /*unbiased=*/false);
    return at::stack({at::full_like(mean, values.numel() / values.size(1)), mean, variance});
  }
  const at::Tensor count = valid.sum().to(values.scalar_type()) * (values.size(2) * values.size(3));
  const auto mean_of = [&](const at::Tensor& terms) {
    return at::where(valid.view({-1, 1, 1, 1}), terms, 0).sum(pooled) / count.clamp_min(1);
  };
  const at::Tensor mean = mean_of(values);
  return at::stack({count.expand_as(mean), mean, mean_of((values - mean.view({1, -1, 1, 1})).square())});
}

}  // namespace

BatchNorm::BatchNorm(int64_t channels, Activation activation)
    : weight(register_parameter("weight", at::ones({channels}))),
      bias(register_parameter("bias", at::zeros({channels}))),
      running_mean(register_buffer("running_mean", at::zeros({channels}))),
      running_var(register_buffer("running_var", at::ones({channels}))),
      activation_(activation) {}

void BatchNorm::freeze() {
  frozen_ = true;
  weight.set_requires_grad(false);
  bias.set_requires_grad(false);
}

at::Tensor BatchNorm::forward_with_residual(const at::Tensor& input, const at::Tensor& residual) {
  const bool learning = is_training() && !frozen_;
  if (learning && ranks_ == nullptr && input.numel() == input.size(1)) {
    throw InputError("batch norm cannot train on one value per channel: its input is " + shape_text(input.sizes()),
                     "raise train.batch_size or model.input_size, or set model.freeze_batch_norm");
  }
  if (cpu::takes(input) && !(learning && ranks_ != nullptr)) return normalize_fused(input, residual, learning);
  at::Tensor output = learning && ranks_ != nullptr
                          ? normalize_by_parts(input, {})
                          : at::batch_norm(input, weight, bias, running_mean, running_var, learning, momentum, eps,
                                           /*cudnn_enabled=*/true);
  if (residual.defined()) output.add_(residual);
  return activate(output, activation_);
}

at::Tensor BatchNorm::normalize_fused(const at::Tensor& input, const at::Tensor& residual, bool learning) {
  const cpu::Moments moments = learning ? cpu::channel_moments(input) : cpu::Moments{running_mean, running_var};
  if (learning) {
    const double count = static_cast<double>(input.numel()) / static_cast<double>(input.size(1));
    running_mean.lerp_(moments.mean, momentum);
    running_var.lerp_(moments.variance * (count / (count - 1)), momentum);
  }
  const bool fuses = cpu::fuses(activation_);
  at::Tensor output =
      cpu::normalize(input, moments, learning, weight, bias, eps, residual, fuses ? activation_ : Activation::none);
  return fuses ? output : activate(output, activation_);
}

at::Tensor BatchNorm::forward_valid(const at::Tensor& input, const at::Tensor& valid) {
  return valid.defined() && is_training() && !frozen_ ? activate(normalize_by_parts(input, valid), activation_)
                                                      : forward(input);
}

// Ranks exchange means and variances rather than sums of squares, which lose precision far from zero.
at::Tensor BatchNorm::normalize_by_parts(const at::Tensor& input, const at::Tensor& valid) {
  const at::Tensor values = at_least_float(input);
  const at::Tensor own = moments_of(values, valid);
  const auto all = (ranks_ != nullptr ? gather_with_gradient(own, *ranks_) : own.unsqueeze(0)).unbind(1);

  const at::Tensor counts = all[0].detach();  // [ranks, channels]
  const at::Tensor count = counts.sum(0).clamp_min(1);
  const at::Tensor mean = (counts * all[1]).sum(0) / count;
  const at::Tensor variance = (counts * (all[2] + (all[1] - mean).square())).sum(0) / count;
  running_mean.lerp_(at::where(count > 1, mean.detach(), running_mean), momentum);
  running_var.lerp_(at::where(count > 1, variance.detach() * count / (count - 1), running_var), momentum);

  const at::Tensor scale = weight * at::rsqrt(variance + eps);
  const at::Tensor shift = bias - mean * scale;
  return (values * scale.view({1, -1, 1, 1}) + shift.view({1, -1, 1, 1})).to(input.scalar_type());
}

std::vector<BatchNorm*> batch_norms_of(torch::nn::Module& module) {
  std::vector<BatchNorm*> norms;
  module.apply([&](torch::nn::Module& part) {
    if (auto* norm = dynamic_cast<BatchNorm*>(&part)) norms.push_back(norm);
  });
  return norms;
}

}  // namespace fovea

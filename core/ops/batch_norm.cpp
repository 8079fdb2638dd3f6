#include <fovea/core/base/error.h>
#include <fovea/core/cpu/batch_norm.h>
#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/distributed/differentiable.h>
#include <fovea/core/fused/channel_line.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/ops/fused_kernels.h>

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
  const bool learning = learns();
  if (learning && ranks_ == nullptr && input.numel() == input.size(1)) {
    throw InputError("batch norm cannot train on one value per channel: its input is " + shape_text(input.sizes()),
                     "raise train.batch_size or model.input_size, or set model.freeze_batch_norm");
  }
  if (fuses_on_gpu(input, learning && ranks_ != nullptr)) return normalize_on_gpu(input, residual, {})[0];
  if (cpu::takes(input) && !learning) return normalize_on_cpu(input, residual, running_mean, running_var);
  if (cpu::takes(input) && ranks_ == nullptr) {
    const auto [mean, variance] = cpu::channel_moments(input);
    track(input, mean, variance);
    return normalize_on_cpu(input, residual, mean, variance);
  }
  at::Tensor output = learning && ranks_ != nullptr
                          ? normalize_by_parts(input, {})
                          : at::batch_norm(input, weight, bias, running_mean, running_var, learning, momentum, eps,
                                           /*cudnn_enabled=*/true);
  if (residual.defined()) output.add_(residual);
  return activate(output, activation_);
}

void BatchNorm::track(const at::Tensor& input, const at::Tensor& mean, const at::Tensor& variance) {
  const double count = static_cast<double>(input.numel()) / static_cast<double>(input.size(1));
  running_mean.lerp_(mean.detach(), momentum);
  running_var.lerp_(variance.detach() * (count / (count - 1)), momentum);
}

at::Tensor BatchNorm::normalize_on_cpu(const at::Tensor& input, const at::Tensor& residual, const at::Tensor& mean,
                                       const at::Tensor& variance) {
  const bool fuses = cpu::fuses(activation_);
  at::Tensor output = cpu::normalize(input, {mean, variance}, learns(), weight, bias, eps, residual,
                                     fuses ? activation_ : Activation::none);
  return fuses ? output : activate(output, activation_);
}

// The partial twin is so slow that even a change of layout pays, and all ranks must choose alike whatever their
// layouts.
bool BatchNorm::fuses_on_gpu(const at::Tensor& input, bool is_partial) const {
  if (weight.scalar_type() != at::kFloat || input.dim() != 4) return false;
  return is_partial ? partial_batch_norm_kernel.serves(input)
                    : batch_norm_kernel.serves(input) && fused::is_channels_last(input);
}

std::vector<at::Tensor> BatchNorm::normalize_on_gpu(const at::Tensor& input, const at::Tensor& residual,
                                                    const at::Tensor& valid, int readers) {
  const fused::NormState state{.weight = weight,
                               .bias = bias,
                               .running_mean = running_mean,
                               .running_var = running_var,
                               .eps = eps,
                               .momentum = momentum,
                               .learns = learns(),
                               .ranks = ranks_,
                               .valid = valid};
  const bool fuses = fused::fuses(activation_, residual.defined());
  if (fuses && fused::is_channels_last(input)) return fused::normalize(input, state, residual, activation_, readers);
  const at::Tensor normalized = fused::normalize(input, state, residual, Activation::none)[0];
  std::vector<at::Tensor> outputs(readers, activate(normalized.contiguous(input.suggest_memory_format()), activation_));
  return outputs;
}

std::array<at::Tensor, 2> BatchNorm::forward_for_two(const at::Tensor& input, const at::Tensor& residual) {
  if (fuses_on_gpu(input, learns() && ranks_ != nullptr) && input.numel() > input.size(1)) {
    const std::vector<at::Tensor> outputs = normalize_on_gpu(input, residual, {}, /*readers=*/2);
    return {outputs[0], outputs[1]};
  }
  const at::Tensor output = forward_with_residual(input, residual);
  return {output, output};
}

at::Tensor BatchNorm::forward_valid(const at::Tensor& input, const at::Tensor& valid) {
  if (!valid.defined() || !learns()) return forward(input);
  if (fuses_on_gpu(input, /*is_partial=*/true)) return normalize_on_gpu(input, {}, valid)[0];
  return activate(normalize_by_parts(input, valid), activation_);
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

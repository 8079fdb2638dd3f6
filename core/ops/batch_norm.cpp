#include <fovea/core/base/error.h>
#include <fovea/core/distributed/differentiable.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/batch_norm.h>

namespace fovea {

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
  at::Tensor output = learning && ranks_ != nullptr
                          ? normalize_across_ranks(input)
                          : at::batch_norm(input, weight, bias, running_mean, running_var, learning, momentum, eps,
                                           /*cudnn_enabled=*/true);
  if (residual.defined()) output.add_(residual);
  return activate(output, activation_);
}

// Ranks exchange means and variances rather than sums of squares, which lose precision far from zero.
at::Tensor BatchNorm::normalize_across_ranks(const at::Tensor& input) {
  const at::Tensor values = at_least_float(input);
  const auto [own_variance, own_mean] = at::var_mean(values, {0, 2, 3}, /*unbiased=*/false);
  const at::Tensor own_count = at::full_like(own_mean, input.numel() / input.size(1));
  const auto all = gather_with_gradient(at::stack({own_count, own_mean, own_variance}), *ranks_).unbind(1);

  const at::Tensor counts = all[0].detach();  // [ranks, channels]
  const at::Tensor count = counts.sum(0);
  const at::Tensor mean = (counts * all[1]).sum(0) / count;
  const at::Tensor variance = (counts * (all[2] + (all[1] - mean).square())).sum(0) / count;
  running_mean.lerp_(mean.detach(), momentum);
  running_var.lerp_(variance.detach() * count / (count - 1), momentum);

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

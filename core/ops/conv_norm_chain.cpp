#include <fovea/core/cpu/depthwise.h>
#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/cpu/pointwise.h>
#include <fovea/core/ops/conv_norm_chain.h>

namespace fovea::detail {

bool ConvNormChain::fuses(const ChainStep& step) const {
  const Conv2d& convolution = *step.convolution;
  if (!cpu::takes(values_) || !convolution.padded_ || convolution.dilation_ != 1) return false;
  if (step.norm && step.norm->learns()) {
    // A norm with one value a channel is left to give its error.
    const bool gives_one_pixel =
        values_.size(0) == 1 && std::max(values_.size(2), values_.size(3)) <= convolution.stride;
    if (gives_one_pixel || step.norm->ranks_ != nullptr || convolution.bias.defined()) return false;
  }
  return cpu::suits_depthwise(values_, convolution.weight, convolution.stride) ||
         (convolution.stride == 1 && cpu::suits_pointwise(values_, convolution.weight));
}

cpu::PendingMap ConvNormChain::pending() {
  if (gates_.defined()) return {.values = values_, .gates = gates_.flatten(1)};
  if (!moments_.mean.defined() || !cpu::fuses(norm_->activation_)) return {cpu::dense(result())};
  return {.values = values_,
          .moments = moments_,
          .weight = norm_->weight,
          .bias = norm_->bias,
          .eps = norm_->eps,
          .activation = norm_->activation_};
}

void ConvNormChain::add(const ChainStep& step) {
  const auto& [convolution, norm] = step;
  if (fuses(step)) {
    const bool learns = norm && norm->learns();
    const at::Tensor& weight = convolution->weight;
    const cpu::Convolved output =
        weight.size(2) == 1 ? cpu::pointwise(pending(), weight, convolution->bias, learns)
                            : cpu::depthwise(pending(), weight, convolution->bias, convolution->stride, learns);
    if (learns) norm->track(output.values, output.moments.mean, output.moments.variance);
    values_ = output.values;
    moments_ = norm && !learns ? cpu::Moments{norm->running_mean, norm->running_var} : output.moments;
    gates_.reset();
  } else {
    values_ = convolution->forward(result());
  }
  norm_ = norm.get();
}

void ConvNormChain::scale(const at::Tensor& gates) {
  result();
  gates_ = gates;
}

at::Tensor ConvNormChain::result(const at::Tensor& residual) {
  if (gates_.defined()) values_ = values_ * std::exchange(gates_, {});
  BatchNorm* norm = std::exchange(norm_, nullptr);
  const auto [mean, variance] = std::exchange(moments_, {});
  if (norm == nullptr) return residual.defined() ? values_ + residual : values_;
  values_ = mean.defined() ? norm->normalize_on_cpu(values_, residual, mean.detach(), variance.detach())
                           : norm->forward_with_residual(values_, residual);
  return values_;
}

at::Tensor ChainedSequence::forward(const at::Tensor& input) {
  ConvNormChain chain(input);
  for (const ChainStep& step : steps_) chain.add(step);
  return chain.result();
}

}  // namespace fovea::detail

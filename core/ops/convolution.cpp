#include <cmath>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/cpu/depthwise.h>
#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/cpu/half_precision.h>
#include <fovea/core/cpu/narrow_convolution.h>
#include <fovea/core/cpu/winograd.h>
#include <fovea/core/ops/activation.h>
#include <fovea/core/ops/bias.h>
#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/half_weights.h>
#include <fovea/core/ops/initialization.h>
#include <fovea/core/torch/without_autocast.h>

namespace fovea {
namespace {

int64_t padding_for(int64_t kernel) { return kernel % 2 == 1 ? kernel / 2 : 0; }

at::Tensor convolve_plainly(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, int64_t stride,
                            int64_t padding, int64_t dilation) {
  if (at::GradMode::is_enabled() && !execution_mode().captures_graph && cpu::is_narrow_and_strided(weight, stride)) {
    const at::Tensor sampled = input.slice(2, 0, std::nullopt, stride).slice(3, 0, std::nullopt, stride);
    return convolve_plainly(sampled.contiguous(input.suggest_memory_format()), weight, bias, /*stride=*/1, padding,
                            dilation);
  }
  return at::conv2d(input, weight, bias, {stride, stride}, {padding, padding}, {dilation, dilation},
                    input.size(1) / weight.size(1));
}

}  // namespace

Conv2d::Conv2d(const ConvShape& shape) : stride(shape.stride), dilation_(shape.dilation), padded_(shape.padded) {
  const int64_t fan_out = shape.out / shape.groups * shape.kernel * shape.kernel;
  weight = register_parameter("weight", at::empty({shape.out, shape.in / shape.groups, shape.kernel, shape.kernel}));
  draw_normal(weight, std::sqrt(2.0 / static_cast<double>(fan_out)));
  if (shape.bias) bias = register_parameter("bias", at::zeros({shape.out}));
}

at::Tensor Conv2d::forward(const at::Tensor& input) { return forward_activated(input, Activation::none); }

at::Tensor Conv2d::forward_activated(const at::Tensor& input, Activation activation) {
  if (fuses_bias(input, bias)) return add_bias(convolve(input, {}), bias, activation);
  return activate(convolve(input, bias), activation);
}

at::Tensor Conv2d::convolve(const at::Tensor& input, const at::Tensor& own_bias) const {
  if (padded_ && dilation_ == 1 && cpu::takes(input)) {
    if (cpu::suits_depthwise(input, weight, stride))
      return cpu::depthwise({input}, weight, own_bias, stride, /*takes_moments=*/false).values;
    if (stride == 1 && cpu::suits_winograd(input, weight)) return cpu::convolve_by_winograd(input, weight, own_bias);
  }
  const int64_t padding = padded_ ? dilation_ * padding_for(weight.size(2)) : 0;
  const std::optional<at::ScalarType> half =
      execution_mode().plain_operators ? std::nullopt : cpu::emulated_half_type(input);
  if (!half) return convolve_plainly(input, for_products(weight), own_bias, stride, padding, dilation_);
  const libtorch::WithoutAutocast own_types;
  const auto rounded = [&](const at::Tensor& tensor) { return cpu::rounded_to(*half, tensor); };
  return convolve_plainly(rounded(input), rounded(weight), rounded(own_bias), stride, padding, dilation_).to(*half);
}

Linear::Linear(int64_t in, int64_t out, double deviation)
    : weight(register_parameter("weight", draw_normal(at::empty({out, in}), deviation))),
      bias(register_parameter("bias", at::zeros({out}))) {}

at::Tensor Linear::forward(const at::Tensor& input) {
  return at::linear(input, for_products(weight), for_products(bias));
}

at::Tensor MaxPool::forward(const at::Tensor& input) {
  if (stride == 1 && kernel_ % 2 == 0) return input;
  const int64_t padding = padding_for(kernel_);
  return at::max_pool2d(input, {kernel_, kernel_}, {stride, stride}, {padding, padding});
}

}  // namespace fovea

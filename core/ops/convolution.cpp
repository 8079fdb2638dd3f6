#include <cmath>

#include <fovea/core/cpu/depthwise.h>
#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/cpu/winograd.h>
#include <fovea/core/ops/convolution.h>

namespace fovea {
namespace {

int64_t padding_for(int64_t kernel) { return kernel % 2 == 1 ? kernel / 2 : 0; }

}  // namespace

Conv2d::Conv2d(const ConvShape& shape) : stride(shape.stride), dilation_(shape.dilation), padded_(shape.padded) {
  const int64_t fan_out = shape.out / shape.groups * shape.kernel * shape.kernel;
  weight = register_parameter("weight", at::empty({shape.out, shape.in / shape.groups, shape.kernel, shape.kernel})
                                            .normal_(0, std::sqrt(2.0 / static_cast<double>(fan_out))));
  if (shape.bias) bias = register_parameter("bias", at::zeros({shape.out}));
}

at::Tensor Conv2d::forward(const at::Tensor& input) {
  if (padded_ && dilation_ == 1 && cpu::takes(input)) {
    if (cpu::suits_depthwise(input, weight)) return cpu::depthwise(input, weight, bias, stride);
    if (stride == 1 && cpu::suits_winograd(input, weight)) return cpu::convolve_by_winograd(input, weight, bias);
  }
  const int64_t padding = padded_ ? dilation_ * padding_for(weight.size(2)) : 0;
  return at::conv2d(input, weight, bias, {stride, stride}, {padding, padding}, {dilation_, dilation_},
                    input.size(1) / weight.size(1));
}

Linear::Linear(int64_t in, int64_t out, double deviation)
    : weight(register_parameter("weight", at::empty({out, in}).normal_(0, deviation))),
      bias(register_parameter("bias", at::zeros({out}))) {}

at::Tensor MaxPool::forward(const at::Tensor& input) {
  if (stride == 1 && kernel_ % 2 == 0) return input;
  const int64_t padding = padding_for(kernel_);
  return at::max_pool2d(input, {kernel_, kernel_}, {stride, stride}, {padding, padding});
}

}  // namespace fovea

#include <fmt/format.h>

#include <fovea/core/ops/pooling.h>
#include <fovea/models/backbones/inverted_residual.h>

namespace fovea {
namespace {

class SqueezeExcitation : public Layer {
 public:
  SqueezeExcitation(int64_t channels, int64_t squeezed, MobileFamily family)
      : reduce_(child<Conv2d>("fc1", ConvShape{.in = channels, .out = squeezed, .bias = true})),
        expand_(child<Conv2d>("fc2", ConvShape{.in = squeezed, .out = channels, .bias = true})),
        inner_(family == MobileFamily::efficientnet ? Activation::silu : Activation::relu),
        gate_(family == MobileFamily::efficientnet ? Activation::sigmoid : Activation::hardsigmoid) {}

  at::Tensor forward(const at::Tensor& input) override {
    const at::Tensor squeezed = activate(reduce_->forward(channel_means(input)), inner_);
    return input * activate(expand_->forward(squeezed), gate_);
  }

 private:
  std::shared_ptr<Conv2d> reduce_;
  std::shared_ptr<Conv2d> expand_;
  Activation inner_;
  Activation gate_;
};

}  // namespace

InvertedResidual::InvertedResidual(MobileFamily family, int64_t in, const InvertedResidualShape& shape,
                                   double drop_path) {
  const std::string body = family == MobileFamily::mobilenet_v2 ? "conv" : "block";
  body_ = child<Sequence>(body);
  const auto name_last = [&](std::string_view part, const std::string& in_timm) {
    timm_names_.push_back({fmt::format("{}.{}{}", body, body_->size() - 1, part), in_timm});
  };
  int norms = 0;
  const auto add_convolution = [&](const ConvShape& convolution, Activation activation, const char* in_timm) {
    body_->append<ConvNorm>(convolution, activation);
    name_last(".0", in_timm);
    name_last(".1", fmt::format("bn{}", ++norms));
  };

  const bool expands = shape.expanded != in;
  if (expands) add_convolution({in, shape.expanded}, shape.activation, "conv_pw");
  add_convolution({.in = shape.expanded,
                   .out = shape.expanded,
                   .kernel = shape.kernel,
                   .stride = shape.stride,
                   .groups = shape.expanded},
                  shape.activation, "conv_dw");
  if (shape.squeezed > 0) {
    body_->append<SqueezeExcitation>(shape.expanded, shape.squeezed, family);
    name_last(".fc1", "se.conv_reduce");
    name_last(".fc2", "se.conv_expand");
  }
  const ConvShape projection{shape.expanded, shape.out};
  const char* projection_in_timm = expands ? "conv_pwl" : "conv_pw";
  if (family == MobileFamily::mobilenet_v2) {
    body_->append<Conv2d>(projection);
    name_last("", projection_in_timm);
    body_->append<BatchNorm>(shape.out);
    name_last("", fmt::format("bn{}", ++norms));
  } else {
    add_convolution(projection, Activation::none, projection_in_timm);
  }
  if (shape.stride == 1 && shape.out == in) drop_path_ = child<Dropout>("drop_path", drop_path, Dropout::Unit::sample);
}

at::Tensor InvertedResidual::forward(const at::Tensor& input) {
  const at::Tensor output = body_->forward(input);
  return drop_path_ ? drop_path_->forward(output) + input : output;
}

}  // namespace fovea

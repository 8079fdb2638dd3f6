#include <fmt/format.h>

#include <fovea/core/ops/conv_norm_chain.h>
#include <fovea/core/ops/pooling.h>
#include <fovea/models/backbones/inverted_residual.h>

namespace fovea {

class InvertedResidual::SqueezeExcitation : public Layer {
 public:
  SqueezeExcitation(int64_t channels, int64_t squeezed, MobileFamily family)
      : reduce_(child<Conv2d>("fc1", ConvShape{.in = channels, .out = squeezed, .bias = true})),
        expand_(child<Conv2d>("fc2", ConvShape{.in = squeezed, .out = channels, .bias = true})),
        inner_(family == MobileFamily::efficientnet ? Activation::silu : Activation::relu),
        gate_(family == MobileFamily::efficientnet ? Activation::sigmoid : Activation::hardsigmoid) {}

  at::Tensor forward(const at::Tensor& input) override { return input * gates_for(input); }

  at::Tensor gates_for(const at::Tensor& input) {
    const at::Tensor squeezed = activate(reduce_->forward(channel_means(input)), inner_);
    return activate(expand_->forward(squeezed), gate_);
  }

 private:
  std::shared_ptr<Conv2d> reduce_;
  std::shared_ptr<Conv2d> expand_;
  Activation inner_;
  Activation gate_;
};

InvertedResidual::InvertedResidual(MobileFamily family, int64_t in, const InvertedResidualShape& shape,
                                   double drop_path) {
  const std::string body = family == MobileFamily::mobilenet_v2 ? "conv" : "block";
  body_ = child<Sequence>(body);
  const auto name_last = [&](std::string_view part, const std::string& in_timm) {
    timm_names_.push_back({fmt::format("{}.{}{}", body, body_->size() - 1, part), in_timm});
  };
  int norms = 0;
  const auto add_convolution = [&](const ConvShape& convolution, Activation activation, const char* in_timm) {
    steps_.push_back(detail::ChainStep::of(*body_->append<ConvNorm>(convolution, activation)));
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
    excitation_ = body_->append<SqueezeExcitation>(shape.expanded, shape.squeezed, family);
    name_last(".fc1", "se.conv_reduce");
    name_last(".fc2", "se.conv_expand");
  }
  const ConvShape projection{shape.expanded, shape.out};
  const char* projection_in_timm = expands ? "conv_pwl" : "conv_pw";
  if (family == MobileFamily::mobilenet_v2) {
    steps_.push_back({body_->append<Conv2d>(projection)});
    name_last("", projection_in_timm);
    steps_.back().norm = body_->append<BatchNorm>(shape.out);
    name_last("", fmt::format("bn{}", ++norms));
  } else {
    add_convolution(projection, Activation::none, projection_in_timm);
  }
  if (shape.stride == 1 && shape.out == in) drop_path_ = child<Dropout>("drop_path", drop_path, Dropout::Unit::sample);
}

void InvertedResidual::add_filter_and_projection(detail::ConvNormChain& chain) const {
  const auto last = std::span(steps_).last<2>();
  chain.add(last[0]);
  if (excitation_) chain.scale(excitation_->gates_for(chain.result()));
  chain.add(last[1]);
}

at::Tensor InvertedResidual::forward(const at::Tensor& input) {
  detail::ConvNormChain chain(input);
  if (steps_.size() == 3) chain.add(steps_[0]);
  add_filter_and_projection(chain);
  if (!drop_path_) return chain.result();
  return drop_path_->drops() ? drop_path_->forward(chain.result()) + input : chain.result(input);
}

at::Tensor InvertedResidual::expand(const at::Tensor& input) {
  detail::ConvNormChain chain(input);
  chain.add(steps_[0]);
  return chain.result();
}

at::Tensor InvertedResidual::filter_and_project(const at::Tensor& expanded) {
  detail::ConvNormChain chain(expanded);
  add_filter_and_projection(chain);
  return chain.result();
}

}  // namespace fovea

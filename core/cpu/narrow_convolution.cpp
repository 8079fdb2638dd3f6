#include <set>

#include <fovea/core/base/log.h>
#include <fovea/core/cpu/narrow_convolution.h>
#include <fovea/core/torch/operator_calls.h>

namespace fovea::cpu {
namespace {

constexpr int64_t widest_vector = 16;

bool is_channels_last(const at::Tensor& tensor) {
  return tensor.suggest_memory_format() == at::MemoryFormat::ChannelsLast;
}

bool meets_the_fault(const libtorch::OperatorCall& call) {
  if (call.schema.name() != "aten::convolution") return false;
  const at::Tensor& input = call.arguments[0].toTensor();
  const at::Tensor& weight = call.arguments[1].toTensor();
  const bool learns = at::GradMode::is_enabled() && weight.requires_grad();
  return learns && (is_channels_last(input) || is_channels_last(weight)) &&
         is_narrow_and_strided(weight, call.arguments[3].toIntVector());
}

std::string layer_with(const at::Tensor& weight, const torch::nn::Module& model) {
  for (const auto& parameter : model.named_parameters()) {
    if (parameter.value().is_same(weight)) return fmt::format("the convolution with '{}'", parameter.key());
  }
  return "a convolution";
}

}  // namespace

bool is_narrow_and_strided(const at::Tensor& weight, at::IntArrayRef strides) {
  const bool is_pointwise = weight.dim() == 4 && weight.size(2) == 1 && weight.size(3) == 1;
  return weight.is_cpu() && is_pointwise && weight.size(1) < widest_vector && std::ranges::max(strides) > 1;
}

void warn_of_narrow_convolutions(const torch::nn::Module& model, const std::function<void()>& forward) {
  std::vector<at::Tensor> narrow_weights;
  const auto note = [&](const libtorch::OperatorCall& call) {
    if (meets_the_fault(call)) narrow_weights.push_back(call.arguments[1].toTensor());
  };
  libtorch::watch_operators({.before = note, .sees_nested = true}, forward);

  std::set<std::string> layers;
  for (const at::Tensor& weight : narrow_weights)
    layers.insert(fmt::format("{} is 1x1 with a stride and {} channels", layer_with(weight, model), weight.size(1)));
  for (const std::string& layer : layers) {
    log::warn(
        "{}; on a CPU, a fault in oneDNN can then crash or give wrong gradients. Use fovea::Conv2d for it, or set "
        "train.channels_last=false",
        layer);
  }
}

}  // namespace fovea::cpu

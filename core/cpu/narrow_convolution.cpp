#include <set>

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <fovea/core/base/log.h>
#include <fovea/core/cpu/narrow_convolution.h>

namespace fovea::cpu {
namespace {

constexpr int64_t widest_vector = 16;

// LibTorch's callbacks are plain functions, so what they find has to be kept outside them.
thread_local std::vector<at::Tensor> narrow_weights;

bool is_channels_last(const at::Tensor& tensor) {
  return tensor.suggest_memory_format() == at::MemoryFormat::ChannelsLast;
}

std::unique_ptr<at::ObserverContext> note_narrow_convolution(const at::RecordFunction& call) {
  if (std::string_view(call.name()) != "aten::convolution") return nullptr;
  const at::Tensor& input = call.inputs()[0].toTensor();
  const at::Tensor& weight = call.inputs()[1].toTensor();
  const bool learns = at::GradMode::is_enabled() && weight.requires_grad();
  if (learns && (is_channels_last(input) || is_channels_last(weight)) &&
      is_narrow_and_strided(weight, call.inputs()[3].toIntVector()))
    narrow_weights.push_back(weight);
  return nullptr;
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
  const at::RecordFunctionGuard recording;
  const auto handle = at::addThreadLocalCallback(at::RecordFunctionCallback(note_narrow_convolution).needsInputs(true));
  const auto stop = c10::make_scope_exit([handle] {
    at::removeCallback(handle);
    narrow_weights.clear();
  });
  forward();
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

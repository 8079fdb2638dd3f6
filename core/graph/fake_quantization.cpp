#include <torch/library.h>

#include <fovea/core/graph/fake_quantization.h>
#include <fovea/core/graph/operators.h>

namespace fovea {

namespace {

/// LibTorch reserves this key for a library outside it, and consults it before autocast and autograd.
constexpr c10::DispatchKey interception_key = c10::DispatchKey::DeferredInit;

thread_local const FakeQuantizer* active_quantizer = nullptr;

/// In the order of their ranges.
std::vector<at::Tensor> layer_weights(const Model& model) {
  std::vector<at::Tensor> weights = values_of(weights_of(model));
  std::erase_if(weights, [](const at::Tensor& weight) { return weight.dim() < 2; });
  return weights;
}

at::Tensor rounded_through(const at::Tensor& values, const at::Tensor& scale) {
  const at::Tensor fixed = values.detach();
  const at::Tensor error =
      (at_least_float(fixed) / scale).round_().clamp_(-int8_levels - 1, int8_levels).mul_(scale).sub_(fixed);
  return values + error.to(values.scalar_type());
}

template <auto Operator, int64_t FilterDim, class... Rest>
at::Tensor on_rounded(const at::Tensor& input, const at::Tensor& weight, Rest... rest) {
  const c10::impl::ExcludeDispatchKeyGuard below(interception_key);
  if (active_quantizer == nullptr) return Operator(input, weight, rest...);
  return Operator(active_quantizer->rounded_input(input, weight),
                  rounded_through(weight, filter_scales(weight, FilterDim)), std::forward<Rest>(rest)...);
}

/// At the first use, so that other programs' dispatchers stay as they are.
void register_interception() {
  static torch::Library others(torch::Library::IMPL, "_", interception_key, __FILE__, __LINE__);
  static torch::Library layers(torch::Library::IMPL, "aten", interception_key, __FILE__, __LINE__);
  [[maybe_unused]] static const bool is_done = [] {
    using Bias = const std::optional<at::Tensor>&;
    using Sizes = c10::SymIntArrayRef;
    others.fallback(torch::CppFunction::makeFallthrough());
    layers.impl("conv2d", on_rounded<&at::_ops::conv2d::call, 0, Bias, Sizes, Sizes, Sizes, c10::SymInt>);
    layers.impl("conv_transpose2d.input",
                on_rounded<&at::_ops::conv_transpose2d_input::call, 1, Bias, Sizes, Sizes, Sizes, c10::SymInt, Sizes>);
    layers.impl("linear", on_rounded<&at::_ops::linear::call, 0, Bias>);
    return true;
  }();
}

}  // namespace

void add_qat_ranges(Model& model) {
  if (weights_of(model).contains(qat_ranges_name)) return;
  const at::Tensor ranges = at::zeros({std::ssize(layer_weights(model))});
  model.register_module("qat", std::make_shared<torch::nn::Module>())->register_buffer("ranges", ranges);
}

ValueRanges learnt_ranges(const Model& model, const Graph& graph) {
  const TensorMap weights = weights_of(model);
  if (!weights.contains(qat_ranges_name)) return {};
  std::map<const at::TensorImpl*, double> by_weight;
  for (int64_t place = 0; const at::Tensor& weight : layer_weights(model))
    by_weight[weight.unsafeGetTensorImpl()] = weights.at(qat_ranges_name)[place++].item<double>();
  ValueRanges ranges;
  for (const Node& node : graph.nodes) {
    const auto layer = as_weighted(graph, node);
    const auto weight = layer ? weights.find(graph[layer->weight].name) : weights.end();
    const double range = weight == weights.end() ? 0 : by_weight.at(weight->second.unsafeGetTensorImpl());
    if (range > 0) ranges[layer->input] = std::max(ranges[layer->input], range);
  }
  return ranges;
}

FakeQuantizer::FakeQuantizer(const Model& model) : ranges_(weights_of(model).at(qat_ranges_name)) {
  register_interception();
  for (int64_t place = 0; const at::Tensor& weight : layer_weights(model))
    places_[weight.unsafeGetTensorImpl()] = place++;
}

at::Tensor FakeQuantizer::rounded_input(const at::Tensor& input, const at::Tensor& weight) const {
  constexpr double momentum = 0.05;
  const auto place = places_.find(weight.unsafeGetTensorImpl());
  if (place == places_.end()) return input;
  const at::Tensor range = ranges_.narrow(0, place->second, 1);
  const at::Tensor seen = input.detach().abs().amax().to(range.scalar_type());
  // An overflow under fp16 must not outlast its step.
  range.copy_(at::where(seen.isfinite(), at::where(range > 0, range + momentum * (seen - range), seen), range));
  return rounded_through(input, range.clamp_min(least_int8_range) / int8_levels);
}

FakeQuantizer::Scope::Scope(FakeQuantizer& quantizer) : intercepts_(interception_key) { active_quantizer = &quantizer; }

FakeQuantizer::Scope::~Scope() { active_quantizer = nullptr; }

}  // namespace fovea

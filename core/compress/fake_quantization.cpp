#include <fovea/core/base/execution_mode.h>
#include <fovea/core/compress/fake_quantization.h>
#include <fovea/core/graph/operators.h>
#include <fovea/core/torch/substitution.h>
#include <fovea/core/torch/tensor_identity.h>

namespace fovea {

namespace {

/// In the order of their ranges.
std::vector<at::Tensor> layer_weights(const Model& model) {
  std::vector<at::Tensor> weights = values_of(weights_of(model));
  std::erase_if(weights, [](const at::Tensor& weight) { return weight.dim() < 2; });
  return weights;
}

at::Tensor rounded_to_levels(const at::Tensor& values, const at::Tensor& scale) {
  const at::Tensor levels = (at_least_float(values) / scale).round_().clamp_(-int8_levels - 1, int8_levels);
  const at::Tensor error = levels.mul_(scale).sub_(values);
  return values + error.to(values.scalar_type());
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
  std::map<const void*, double> by_weight;
  for (int64_t place = 0; const at::Tensor& weight : layer_weights(model))
    by_weight[libtorch::identity_of(weight)] = weights.at(qat_ranges_name)[place++].item<double>();
  ValueRanges ranges;
  for (const Node& node : graph.nodes) {
    const auto layer = as_weighted(graph, node);
    const auto weight = layer ? weights.find(graph[layer->weight].name) : weights.end();
    const double range = weight == weights.end() ? 0 : by_weight.at(libtorch::identity_of(weight->second));
    if (range > 0) ranges[layer->input] = std::max(ranges[layer->input], range);
  }
  return ranges;
}

FakeQuantizer::FakeQuantizer(const Model& model) : ranges_(weights_of(model).at(qat_ranges_name)) {
  for (int64_t place = 0; const at::Tensor& weight : layer_weights(model))
    places_[libtorch::identity_of(weight)] = place++;
}

at::Tensor FakeQuantizer::rounded_input(const at::Tensor& input, const at::Tensor& weight) const {
  constexpr double momentum = 0.05;
  const auto place = places_.find(libtorch::identity_of(weight));
  if (place == places_.end()) return input;
  const at::Tensor range = ranges_.narrow(0, place->second, 1);
  const at::Tensor seen = input.abs().amax().to(range.scalar_type());
  // An overflow under fp16 must not outlast its step.
  range.copy_(at::where(seen.isfinite(), at::where(range > 0, range + momentum * (seen - range), seen), range));
  return rounded_to_levels(input, range.clamp_min(least_int8_range) / int8_levels);
}

void FakeQuantizer::run(const std::function<void()>& forward) const {
  const auto rounded = [this](const libtorch::LayerOperands& given, int64_t filter_dim) {
    const at::Tensor weight = given.weight.detach();
    return libtorch::LayerOperands{rounded_input(given.input.detach(), given.weight),
                                   rounded_to_levels(weight, filter_scales(weight, filter_dim))};
  };
  const ExecutionScope without_fused_kernels({.plain_operators = true});
  libtorch::with_substituted_operands(rounded, forward);
}

}  // namespace fovea

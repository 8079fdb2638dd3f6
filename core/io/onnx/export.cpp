#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/graph/capture.h>
#include <fovea/core/io/onnx/call.h>
#include <fovea/core/io/onnx/export.h>
#include <fovea/core/io/onnx/runtime.h>
#include <fovea/core/io/onnx/types.h>

namespace fovea {
namespace {

/// The nodes that the file must compute. The rest gave constants, whose values are stored instead.
std::vector<const Node*> nodes_to_lower(const Graph& graph) {
  std::set<ValueId> needed;
  const auto need = [&](ValueId id) {
    if (!graph[id].constant.defined()) needed.insert(id);
  };
  for (const GraphOutput& output : graph.outputs) need(output.value);
  std::vector<const Node*> nodes;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.outputs, [&](ValueId id) { return needed.contains(id); })) continue;
    std::ranges::for_each(node.inputs(), need);
    nodes.push_back(&node);
  }
  return {nodes.rbegin(), nodes.rend()};
}

void require_lowerings(const std::vector<const Node*>& nodes) {
  std::set<std::string> missing;
  for (const Node* node : nodes) {
    if (!onnx::lowerings().contains(node->op)) missing.insert(node->op);
  }
  if (missing.empty()) return;
  throw RunError(fmt::format("predict uses operators that have no ONNX lowering: {}", fmt::join(missing, ", ")),
                 "write them with other operators, or add them to fovea::onnx::lowerings()");
}

/// Throws where `actual` differs by more than rounding explains; returns the largest difference otherwise.
double compare_output(const NamedTensor& expected, const at::Tensor& actual, int64_t batch) {
  const auto fail = [&](const std::string& problem) {
    throw RunError(fmt::format("the export is wrong and was not written: at batch {}, its output '{}' {}", batch,
                               expected.name, problem),
                   "predict must be a function of its tensors alone: no randomness, and no reading of their memory");
  };
  if (actual.sizes() != expected.tensor.sizes()) {
    fail(fmt::format("is {}, not {}", shape_text(actual.sizes()), shape_text(expected.tensor.sizes())));
  }
  if (!actual.is_floating_point()) {
    // Rounding flips an index where two scores all but tie.
    constexpr double max_share = 1e-3;
    const auto share = actual.ne(expected.tensor).to(at::kDouble).mean().item<double>();
    if (share > max_share) fail(fmt::format("differs in {:.2f}% of its values", 100 * share));
    return 0;
  }
  if (expected.tensor.isnan().any().item<bool>()) fail("is NaN in the model itself");
  const auto largest = [](const at::Tensor& values) { return values.abs().nan_to_num(0, 0, 0).max().item<double>(); };
  const double difference = largest(actual - expected.tensor);
  if (!at::allclose(actual, expected.tensor, /*rtol=*/1e-3, /*atol=*/1e-4 * largest(expected.tensor))) {
    fail(fmt::format("differs by up to {:.3g}", difference));
  }
  return difference;
}

}  // namespace

std::string lower_to_onnx(const Graph& graph, const Metadata& metadata) {
  const std::vector<const Node*> nodes = nodes_to_lower(graph);
  require_lowerings(nodes);

  onnx::Builder builder(graph[graph.input]);
  std::map<ValueId, onnx::Name> names{{graph.input, onnx::input_name}};
  const auto name_of = [&](ValueId id) {
    if (!names.contains(id)) names[id] = builder.constant(graph[id].constant, graph[id].name);
    return names[id];
  };
  for (const Node* node : nodes) {
    const auto outputs = onnx::lowerings().at(node->op)(onnx::Call(graph, *node, builder, name_of));
    for (size_t index = 0; index < node->outputs.size(); ++index) names[node->outputs[index]] = outputs.at(index);
  }
  for (const GraphOutput& output : graph.outputs) {
    builder.add_output(output.name, name_of(output.value), graph[output.value]);
  }
  return builder.serialize(metadata);
}

double export_onnx(Model& model, const at::Tensor& images, const Metadata& metadata, const Path& path) {
  AtomicFile file(path);
  file.write(lower_to_onnx(capture(model, images.size(2), images.size(3)), metadata));

  std::optional<OnnxPredictor> exported;
  try {
    exported.emplace(file.temporary_path());
  } catch (const InputError& error) {
    throw RunError(fmt::format("the export is not valid and was not written: {}", error.what()));
  }
  const EvaluationScope evaluating(model);
  double largest_difference = 0;
  for (const int64_t size : {int64_t{1}, images.size(0)}) {
    const at::Tensor batch = images.slice(0, 0, size).to(at::kFloat);
    const NamedTensors actual = exported->predict(batch);
    for (const NamedTensor& expected : model.predict(batch)) {
      largest_difference =
          std::max(largest_difference, compare_output(expected, tensor_named(actual, expected.name), size));
    }
  }
  file.commit();
  return largest_difference;
}

}  // namespace fovea

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/graph/capture.h>
#include <fovea/core/io/onnx/call.h>
#include <fovea/core/io/onnx/comparison.h>
#include <fovea/core/io/onnx/export.h>
#include <fovea/core/io/onnx/runtime.h>
#include <fovea/core/io/onnx/types.h>

namespace fovea {
namespace {

void warn_beyond_tensorrt(const std::vector<const Node*>& nodes, const Graph& graph) {
  constexpr int64_t max_top_k = 3839;
  constexpr int64_t max_nms_boxes = 5000;
  for (const Node* node : nodes) {
    const bool is_nms = node->op == "fovea::nms";
    if (!is_nms && node->op != "aten::topk") continue;
    const int64_t taken = std::get<Extent>(node->arguments.at(is_nms ? "count" : "k")).fixed;
    const int64_t boxes = is_nms ? graph[std::get<ValueId>(node->arguments.at("boxes"))].shape[1].fixed : 0;
    if (taken <= max_top_k && boxes <= max_nms_boxes) continue;
    log::warn(
        "the file works on {} candidates at once, but TensorRT takes the best {} and suppresses among {} at most; "
        "lower model.nms.max_candidates or the RPN's counts for it",
        std::max(taken, boxes), max_top_k, max_nms_boxes);
    return;
  }
}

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

}  // namespace

std::string lower_to_onnx(const Graph& graph, const Metadata& metadata) {
  const std::vector<const Node*> nodes = nodes_to_lower(graph);
  require_lowerings(nodes);
  warn_beyond_tensorrt(nodes, graph);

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
    const NamedTensors expected = model.predict(batch);
    largest_difference = std::max(largest_difference, onnx::compare_outputs(expected, exported->predict(batch), size));
    if (size == images.size(0) && onnx::are_detections(expected) &&
        tensor_named(expected, "count").sum().item<int64_t>() == 0) {
      log::warn(
          "the model finds nothing in the images that the export is proved on, so no box was compared; export with -e "
          "SPEC, or score the file with 'fovea evaluate'");
    }
  }
  file.commit();
  return largest_difference;
}

}  // namespace fovea

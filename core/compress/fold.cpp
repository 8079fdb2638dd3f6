#include <fovea/core/compress/fold.h>
#include <fovea/core/graph/operators.h>

namespace fovea {

void fold_batch_norms(Graph& graph) {
  std::map<ValueId, int> readers;
  std::map<ValueId, Node*> makers;
  for (Node& node : graph.nodes) {
    for (const ValueId id : node.inputs()) ++readers[id];
    makers[node.outputs.at(0)] = &node;
  }
  for (const GraphOutput& output : graph.outputs) ++readers[output.value];

  for (Node& norm : graph.nodes) {
    if (norm.op != "aten::batch_norm" || std::get<bool>(norm.arguments.at("training"))) continue;
    const ValueId between = tensor_argument(norm, "input").value();
    if (readers[between] > 1 || !makers.contains(between)) continue;
    Node& maker = *makers[between];
    const auto layer = as_weighted(graph, maker);
    if (!layer || layer->filter_dim != 0 || layer->channel_dim != 1 || readers[layer->weight] > 1) continue;

    const auto vector_of = [&](const Node& node, const char* key, double absent) {
      const auto id = tensor_argument(node, key);
      return !id                             ? at::scalar_tensor(absent, at::kDouble)
             : graph[*id].constant.defined() ? graph[*id].constant.to(at::kDouble)
                                             : at::Tensor();
    };
    const std::array parts{vector_of(norm, "weight", 1), vector_of(norm, "bias", 0), vector_of(norm, "running_mean", 0),
                           vector_of(norm, "running_var", 1), vector_of(maker, "bias", 0)};
    if (!std::ranges::all_of(parts, &at::Tensor::defined)) continue;
    const at::Tensor scale = parts[0] / (parts[3] + std::get<double>(norm.arguments.at("eps"))).sqrt();
    Value& weight = graph[layer->weight];
    weight.constant = (weight.constant.movedim(0, -1) * scale).movedim(-1, 0).to(weight.type);
    maker.arguments["bias"] = graph.add_constant((parts[1] + (parts[4] - parts[2]) * scale).to(weight.type));
    maker.outputs = std::exchange(norm.outputs, {});
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace fovea

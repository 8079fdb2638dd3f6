#include <fovea/core/compress/cost.h>
#include <fovea/core/graph/operators.h>

namespace fovea {

double multiply_adds(const Graph& graph, const SizeOf& size_of) {
  const auto size = [&](ValueId id, int64_t dim) {
    dim = at::maybe_wrap_dim(dim, std::ssize(graph[id].shape));
    return static_cast<double>(size_of ? size_of(id, dim)
                                       : graph[id].shape[dim].fixed + graph[id].shape[dim].per_image);
  };
  const auto elements = [&](ValueId id) {
    double count = 1;
    for (int64_t dim = 0; dim < std::ssize(graph[id].shape); ++dim) count *= size(id, dim);
    return count;
  };
  double total = 0;
  for (const Node& node : graph.nodes) {
    const ValueId out = node.outputs.at(0);
    if (graph[out].constant.defined()) continue;
    if (const auto product = as_product(graph, node)) {
      const bool spreads = node.op == "aten::conv_transpose2d";
      total += elements(spreads ? product->input : out) * elements(product->weight) /
               size(product->weight, spreads ? 0 : product->filter_dim);
    } else if (node.op == "aten::matmul" || node.op == "aten::bmm") {
      total += elements(out) * size(tensor_argument(node, "self").value(), -1);
    } else if (node.op == "aten::scaled_dot_product_attention") {
      total += (elements(tensor_argument(node, "query").value()) + elements(out)) *
               size(tensor_argument(node, "key").value(), -2);
    }
  }
  return total;
}

}  // namespace fovea

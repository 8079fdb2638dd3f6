#pragma once

#include <optional>
#include <string>

#include <fovea/core/graph/graph.h>

namespace fovea {

// What the passes over a graph need to know of ATen's operators.

/// A node that multiplies something from the images by constant weights: a convolution or a linear layer.
struct WeightedNode {
  std::string input_key;
  std::string weight_key;
  std::string bias_key;  ///< empty where the operator has none
  ValueId input{};
  ValueId weight{};
  int64_t filter_dim = 0;   ///< of the weight: one index for each output channel
  int64_t reading_dim = 1;  ///< of the weight: one index for each input channel of a group
  int64_t channel_dim = 1;  ///< of the input and of the output
  int64_t groups = 1;
};

/// The same for any weight, constant or not.
std::optional<WeightedNode> as_product(const Graph& graph, const Node& node);
std::optional<WeightedNode> as_weighted(const Graph& graph, const Node& node);

/// Each output element depends only on the inputs' elements at its own place, after broadcasting.
bool is_elementwise(const std::string& op);
/// It pools or resizes each channel of a map by itself.
bool is_spatial(const std::string& op);
bool is_reshaping(const std::string& op);
bool is_transposition(const std::string& op);

/// The tensor argument `key`, where the node has one.
std::optional<ValueId> tensor_argument(const Node& node, const std::string& key);

}  // namespace fovea

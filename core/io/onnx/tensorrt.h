#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/graph/graph.h>

namespace fovea {

/// The releases whose operators, limits and trtexec flags differ for Fovea.
enum class TensorRt { v8_5, v8_6, v10, v11 };
inline std::vector<std::string> choice_names(TensorRt) { return {"8.5", "8.6", "10", "11"}; }

/// Why `version` is reported not to take the ONNX operator `op` of opset 17 on a tensor of `type`, if it is.
std::optional<std::string> operator_obstacle(TensorRt version, const std::string& op, at::ScalarType type);

/// The same for the sizes that a captured node works on.
std::optional<std::string> size_obstacle(const Graph& graph, const Node& node);

}  // namespace fovea

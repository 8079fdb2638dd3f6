#include <fovea/core/graph/graph.h>

namespace fovea {

std::vector<ValueId> Node::inputs() const {
  std::vector<ValueId> ids;
  for (const auto& entry : arguments) {
    if (const auto* one = std::get_if<ValueId>(&entry.second)) ids.push_back(*one);
    if (const auto* many = std::get_if<std::vector<ValueId>>(&entry.second)) {
      ids.insert(ids.end(), many->begin(), many->end());
    }
  }
  return ids;
}

}  // namespace fovea

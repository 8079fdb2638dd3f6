#pragma once

#include <fovea/core/model/layered.h>
#include <fovea/core/model/model.h>

namespace fovea {

/// For `layer_decay`: the parameters of the model's first layered part, if it has one.
inline std::vector<std::vector<at::Tensor>> layers_of(Model& model) {
  for (const auto& module : model.modules(/*include_self=*/false)) {
    if (const auto* layered = dynamic_cast<const experimental::Layered*>(module.get()))
      return layered->parameters_by_layer();
  }
  return {};
}

}  // namespace fovea

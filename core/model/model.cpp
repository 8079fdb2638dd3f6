#include <fovea/core/base/error.h>
#include <fovea/core/model/model.h>

namespace fovea {

TensorMap weights_of(const torch::nn::Module& module) {
  TensorMap weights;
  for (const auto& group : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& entry : group) {
      if (entry.value().defined()) weights[entry.key()] = entry.value();
    }
  }
  return weights;
}

TensorMap trainable_parameters(const torch::nn::Module& module) {
  TensorMap parameters = weights_of(module);
  std::erase_if(parameters, [](const auto& entry) { return !entry.second.requires_grad(); });
  return parameters;
}

void load_weights(const TensorMap& stored, Model& model, const std::string& origin) {
  TensorMap own = weights_of(model);
  const std::vector<std::string> from_spec = model.weight_layout().from_spec;
  for (const auto& entry : stored) {
    if (!own.contains(entry.first) && !is_under_any(entry.first, from_spec))
      throw InputError(origin + ": has the tensor '" + entry.first + "', which the network lacks");
  }
  for (const std::string& module : from_spec) {
    std::erase_if(own, [&](const auto& entry) { return entry.first.starts_with(module + "."); });
  }
  copy_tensors(stored, own, origin);
}

void place_weights(torch::nn::Module& module, at::Device device, at::MemoryFormat format) {
  const at::NoGradGuard no_grad;
  for (const auto& [name, tensor] : weights_of(module)) {
    const auto layout = tensor.dim() == 4 ? format : at::MemoryFormat::Contiguous;
    tensor.set_data(at::empty(tensor.sizes(), tensor.options().device(device), layout).copy_(tensor));
  }
}

}  // namespace fovea

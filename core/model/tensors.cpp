#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/model/tensors.h>

namespace fovea {

const at::Tensor& tensor_named(const NamedTensors& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  if (found == tensors.end()) throw RunError(fmt::format("the model has no output named '{}'", name));
  return found->tensor;
}

void copy_tensors(const TensorMap& source, const TensorMap& destination, const std::string& origin) {
  for (const auto& [name, tensor] : destination) {
    const auto found = source.find(name);
    if (found == source.end()) throw InputError(fmt::format("{}: has no tensor '{}'", origin, name));
    if (found->second.sizes() != tensor.sizes()) {
      throw InputError(fmt::format("{}: '{}' has the shape {}, but the model needs {}", origin, name,
                                   shape_text(found->second.sizes()), shape_text(tensor.sizes())));
    }
  }
  const at::NoGradGuard no_grad;
  for (const auto& [name, tensor] : destination) tensor.copy_(source.at(name));
}

std::vector<at::Tensor> values_of(const TensorMap& tensors) {
  std::vector<at::Tensor> values;
  values.reserve(tensors.size());
  for (const auto& entry : tensors) values.push_back(entry.second);
  return values;
}

std::string shape_text(at::IntArrayRef sizes) { return fmt::format("[{}]", fmt::join(sizes, ", ")); }

at::Tensor at_least_float(const at::Tensor& tensor) {
  return at::isReducedFloatingType(tensor.scalar_type()) ? tensor.to(at::kFloat) : tensor;
}

}  // namespace fovea

#include <c10/util/Type.h>
#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/model/batch.h>

namespace fovea {

void Targets::fail_to_be(const std::type_info& wanted) const {
  throw RunError(
      fmt::format("the batch's targets are {}, but {} is needed",
                  value_.has_value() ? c10::demangle(value_.type().name()) : "absent", c10::demangle(wanted.name())),
      "the network and the dataset must be for the same task");
}

Batch Batch::map(const std::function<at::Tensor(const at::Tensor&)>& function) const {
  Batch mapped = *this;
  mapped.images = function(images);
  for (at::Tensor* tensor : mapped.targets.tensors()) {
    if (tensor->defined()) *tensor = function(*tensor);
  }
  if (unlabeled_images.defined()) mapped.unlabeled_images = function(unlabeled_images);
  return mapped;
}

std::vector<at::Tensor> Batch::tensors() const {
  std::vector<at::Tensor> all;
  map([&](const at::Tensor& tensor) { return all.emplace_back(tensor); });
  return all;
}

}  // namespace fovea

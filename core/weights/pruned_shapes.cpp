#include <set>

#include <fovea/core/base/error.h>
#include <fovea/core/torch/tensor_identity.h>
#include <fovea/core/weights/pruned_shapes.h>

namespace fovea {

PrunedShapes pruned_shapes(const TensorMap& whole, const TensorMap& pruned) {
  PrunedShapes shapes;
  for (const auto& [name, tensor] : whole) {
    if (tensor.sizes() != pruned.at(name).sizes()) shapes[name] = {tensor.sizes().vec(), pruned.at(name).sizes().vec()};
  }
  return shapes;
}

void apply_pruned_shapes(const PrunedShapes& shapes, Model& model, const std::string& origin) {
  const TensorMap weights = weights_of(model);
  std::set<const void*> done;  // a tied weight has two names
  for (const auto& [name, both] : shapes) {
    const auto found = weights.find(name);
    const auto require = [&, &name = name, &both = both](bool holds) {
      if (holds) return;
      throw InputError(
          fmt::format("{}: was pruned from a network whose '{}' is {}, but this one {}", origin, name,
                      shape_text(both[0]),
                      found == weights.end() ? "has none" : "has " + shape_text(found->second.sizes())),
          "a pruned checkpoint fits only the `model` section that it was pruned with; the classes may differ");
    };
    require(found != weights.end() && both[0].size() == both[1].size() && std::ssize(both[0]) == found->second.dim());
    if (!done.insert(libtorch::identity_of(found->second)).second) continue;
    at::Tensor cut = found->second.detach();
    for (int64_t dim = 0; dim < cut.dim(); ++dim) {
      if (both[0][dim] == both[1][dim]) continue;
      require(cut.size(dim) == both[0][dim] && both[1][dim] < both[0][dim]);
      cut = cut.narrow(dim, 0, both[1][dim]);
    }
    found->second.set_data(cut.clone(at::MemoryFormat::Contiguous));
  }
}

}  // namespace fovea

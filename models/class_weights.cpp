#include <fovea/core/base/text.h>
#include <fovea/models/class_weights.h>

namespace fovea {

at::Tensor weights_by_class(const ClassWeights& by_name, const ClassTable& classes) {
  std::vector<float> weights(classes.size(), 1);
  for (const auto& [name, weight] : by_name)
    weights[classes.index_of(name, "model.loss.class_weights")] = static_cast<float>(weight);
  return at::tensor(weights);
}

at::Tensor register_class_weights(torch::nn::Module& model, const ClassWeights& by_name, const ClassTable& classes,
                                  bool has_background) {
  if (by_name.empty()) return {};
  const at::Tensor weights = at::cat({at::ones({has_background ? 1 : 0}), weights_by_class(by_name, classes)});
  return model.register_module("loss", std::make_shared<torch::nn::Module>())
      ->register_buffer("class_weights", weights);
}

void fill_in_weights(const ClassWeights& counted, ClassWeights& given) {
  std::set<std::string> named;
  for (const auto& entry : given) named.insert(lowercase(entry.first));
  for (const auto& entry : counted) {
    if (!named.contains(lowercase(entry.first))) given.insert(entry);
  }
}

}  // namespace fovea

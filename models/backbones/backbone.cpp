#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/models/backbones/backbone.h>

namespace fovea {

void Backbone::add_to_stages(std::shared_ptr<Layer> layer, FeatureShape output) {
  if (stages_.empty() || stages_.back().output.stride != output.stride) stages_.emplace_back();
  stages_.back().layers.push_back(std::move(layer));
  stages_.back().output = output;
}

std::vector<at::Tensor> Backbone::forward(const at::Tensor& images) {
  std::vector<at::Tensor> features;
  at::Tensor map = images;
  for (const Stage& stage : stages_) {
    for (const auto& layer : stage.layers) map = layer->forward(map);
    features.push_back(map);
  }
  return features;
}

std::vector<FeatureShape> Backbone::feature_shapes() const {
  std::vector<FeatureShape> shapes;
  for (const Stage& stage : stages_) shapes.push_back(stage.output);
  return shapes;
}

void Backbone::limit_stride(int64_t stride) {
  for (Stage& stage : stages_) {
    if (stage.output.stride <= stride) continue;
    stage.output.stride = stride;
    for (const auto& layer : stage.layers) {
      layer->apply([](Module& part) {
        if (auto* convolution = dynamic_cast<Conv2d*>(&part)) convolution->stride = 1;
        if (auto* pooling = dynamic_cast<MaxPool*>(&part)) pooling->stride = 1;
      });
    }
  }
}

void Backbone::freeze_stages(int64_t count) {
  if (std::cmp_greater(count, stages_.size())) {
    throw InputError(fmt::format("model.freeze is {}, but the backbone has {} stages", count, stages_.size()));
  }
  for (const Stage& stage : std::span(stages_).first(count)) {
    for (const auto& layer : stage.layers) {
      for (const at::Tensor& parameter : layer->parameters()) parameter.set_requires_grad(false);
      for (BatchNorm* norm : batch_norms_of(*layer)) norm->freeze();
    }
  }
}

}  // namespace fovea

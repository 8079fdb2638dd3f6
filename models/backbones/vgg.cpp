#include <fovea/core/ops/convolution.h>
#include <fovea/models/backbones/vgg.h>

namespace fovea {

Vgg16::Vgg16() {
  const auto features = register_module("features", std::make_shared<Sequence>());
  FeatureShape shape{3, 1};
  for (const auto& [width, depth] : {std::pair{64, 2}, {128, 2}, {256, 3}, {512, 3}, {512, 3}}) {
    shape.stride *= 2;
    for (int index = 0; index < depth; ++index) {
      const ConvShape convolution{.in = shape.channels, .out = width, .kernel = 3, .bias = true};
      shape.channels = width;
      add_to_stages(features->append<Conv2d>(convolution), shape);
      add_to_stages(features->append<Activate>(Activation::relu), shape);
    }
    add_to_stages(features->append<MaxPool>(2, 2), shape);
  }
  classifier_ = {.pooled_size = 7,
                 .hidden_widths = {4096, 4096},
                 .dropout = 0.5,
                 .aliases = {{"hidden.0", "classifier.0"},
                             {"hidden.1", "classifier.3"},
                             {"output", "classifier.6"},
                             {"hidden.0", "pre_logits.fc1"},
                             {"hidden.1", "pre_logits.fc2"},
                             {"output", "head.fc"}}};
}

std::vector<at::Tensor> Vgg16::forward(const at::Tensor& images) {
  if (!taps_before_pooling_) return Backbone::forward(images);
  std::vector<at::Tensor> maps;
  at::Tensor map = images;
  for (const Stage& stage : stages()) {
    // The third pooling rounds up, as in the Caffe models that are read this way: 300 pixels give 38 cells.
    if (!maps.empty()) map = at::max_pool2d(map, 2, 2, 0, 1, /*ceil_mode=*/maps.size() == 3);
    for (const auto& layer : std::span(stage.layers).first(stage.layers.size() - 1)) map = layer->forward(map);
    maps.push_back(map);
  }
  return experimental::offer_maps(std::move(maps));
}

std::vector<FeatureShape> Vgg16::feature_shapes() const {
  std::vector<FeatureShape> shapes = Backbone::feature_shapes();
  for (FeatureShape& shape : shapes) shape.stride /= taps_before_pooling_ ? 2 : 1;
  return shapes;
}

bool Vgg16::use_tap(FeatureTap tap) {
  if (tap != FeatureTap::before_pooling) return false;
  taps_before_pooling_ = true;
  return true;
}

}  // namespace fovea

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

}  // namespace fovea

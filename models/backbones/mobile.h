#pragma once

#include <memory>

#include <fovea/models/backbones/backbone.h>

// The networks made of inverted residual blocks, in torchvision's naming and with timm's as a second.
namespace fovea {

/// Sandler et al., 2018.
std::shared_ptr<Backbone> make_mobilenet_v2();

/// Howard et al., 2019.
/// With `reduced`, its last stage is half as wide, as the paper has it for detection.
std::shared_ptr<Backbone> make_mobilenet_v3_large(bool reduced);
std::shared_ptr<Backbone> make_mobilenet_v3_small();

/// Tan and Le, 2019. Stochastic depth rises from 0 towards `drop_path` over the blocks.
std::shared_ptr<Backbone> make_efficientnet_b0(double drop_path);

}  // namespace fovea

#pragma once

#include <array>

#include <fovea/models/backbones/backbone.h>

namespace fovea {

enum class ResidualKind { basic, bottleneck };

/// He et al., "Deep Residual Learning for Image Recognition", with the stride in each block's 3x3 convolution.
class ResNet : public Backbone {
 public:
  ResNet(ResidualKind kind, const std::array<int, 4>& depths);
};

}  // namespace fovea

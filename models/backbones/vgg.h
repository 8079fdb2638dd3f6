#pragma once

#include <fovea/models/backbones/backbone.h>

namespace fovea {

/// Configuration D of Simonyan and Zisserman, "Very Deep Convolutional Networks". Each stage ends in its pooling.
class Vgg16 : public Backbone {
 public:
  Vgg16();
};

}  // namespace fovea

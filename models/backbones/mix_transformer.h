#pragma once

#include <array>

#include <fovea/models/backbones/backbone.h>

namespace fovea {

/// MiT, the encoder of Xie et al., "SegFormer", 2021: four stages, at strides 4 to 32.
/// A stage past `limit_stride` also reduces its keys with a stride of 1, as the models that were trained so expect.
class MixTransformer : public Backbone {
 public:
  /// `variant` is 0 to 5, for B0 to B5. Stochastic depth rises from 0 to `drop_path` over the blocks.
  MixTransformer(int variant, double drop_path);
};

/// The names that four libraries give to an encoder with these numbers of blocks.
std::vector<Naming> mix_transformer_namings(const std::array<int, 4>& depths);

}  // namespace fovea

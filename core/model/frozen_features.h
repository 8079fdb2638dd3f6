#pragma once

#include <ATen/core/Tensor.h>

namespace fovea {

/// A Model whose first part can be worked out once for each image, where that part neither learns nor draws.
class FrozenFeatures {
 public:
  virtual ~FrozenFeatures() = default;
  /// Asked in training mode.
  virtual bool has_fixed_features() = 0;
  /// [batch, channels, height, width].
  virtual at::Tensor features_of(const at::Tensor& images) = 0;
  /// From now on `losses` and `predict` get such features in place of images.
  virtual void expect_features() = 0;
};

}  // namespace fovea

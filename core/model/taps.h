#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::experimental {

/// What a forward pass leaves behind for distillation.
struct Taps {
  at::Tensor last_map;  ///< the backbone's, [batch, channels, height, width]
  at::Tensor logits;    ///< [batch, classes] or [batch, classes, height, width]
};

/// A Model with one row of logits for an image, or for each cell of it. `logits` ends with `offer_logits`, and `losses`
/// calls it.
class WithLogits {
 public:
  virtual ~WithLogits() = default;
  virtual at::Tensor logits(const at::Tensor& images) = 0;
};

// Each returns its argument, and keeps it only while distillation listens on this thread.
at::Tensor offer_last_map(at::Tensor map);
at::Tensor offer_logits(at::Tensor logits);

}  // namespace fovea::experimental

#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

namespace fovea::experimental {

/// What a forward pass leaves behind for distillation.
struct Taps {
  std::vector<at::Tensor> maps;  ///< the backbone's, in order, each [batch, channels, height, width]
  at::Tensor logits;             ///< [batch, classes] or [batch, classes, height, width]
};

/// A Model with one row of logits for an image, or for each cell of it. `logits` ends with `offer_logits`, and `losses`
/// calls it.
class WithLogits {
 public:
  virtual ~WithLogits() = default;
  virtual at::Tensor logits(const at::Tensor& images) = 0;
  /// Whether a softmax turns them into probabilities.
  virtual bool has_exclusive_classes() const { return true; }
};

// Each returns its argument, and keeps it only while distillation listens on this thread.
std::vector<at::Tensor> offer_maps(std::vector<at::Tensor> maps);
at::Tensor offer_logits(at::Tensor logits);

}  // namespace fovea::experimental

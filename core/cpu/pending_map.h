#pragma once

#include <fovea/core/cpu/batch_norm.h>

namespace fovea::cpu {

/// A map that `takes` admits, with what is still to be done to it: a batch norm and its activation, or a factor for
/// each channel of each image, or nothing. A convolution does that as it reads, so the result never reaches memory.
struct PendingMap {
  at::Tensor values;
  Moments moments;  ///< defined for a norm, like the next two
  at::Tensor weight;
  at::Tensor bias;
  double eps = 0;
  Activation activation = Activation::none;  ///< one that `fuses` admits
  at::Tensor gates;                          ///< [batch, channels]
};

struct Convolved {
  at::Tensor values;
  Moments moments;  ///< where they were asked for, with their gradients
};

}  // namespace fovea::cpu

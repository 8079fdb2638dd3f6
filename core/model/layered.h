#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

namespace fovea::experimental {

/// A module whose parameters lie in a row from its input to its output, so that the early ones can learn more slowly.
class Layered {
 public:
  virtual ~Layered() = default;
  /// The first is nearest to the input.
  virtual std::vector<std::vector<at::Tensor>> parameters_by_layer() const = 0;
};

}  // namespace fovea::experimental

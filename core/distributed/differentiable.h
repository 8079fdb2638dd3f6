#pragma once

#include <fovea/core/distributed/communicator.h>

namespace fovea {

/// Every rank's `tensor`, stacked along a new first dimension. Gradients flow back to the rank that gave each.
at::Tensor gather_with_gradient(const at::Tensor& tensor, Communicator& ranks);

}  // namespace fovea

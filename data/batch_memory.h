#pragma once

#include <ATen/ATen.h>

#include <fovea/core/base/execution_mode.h>

namespace fovea {

/// For a batch's large tensors: page-locked where the batch is on its way to a GPU.
inline at::TensorOptions batch_memory(at::ScalarType type) {
  return at::dtype(type).pinned_memory(execution_mode().pins_batches);
}

}  // namespace fovea

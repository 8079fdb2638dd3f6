#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::cpu {

/// Whether Fovea's own kernels may take a map: one on the CPU, in FP32 or double and channels-last, outside autocast,
/// and unless the ExecutionMode asks for plain operators.
bool takes(const at::Tensor& map);

/// A channels-last map of these sizes, with the type of `like`.
at::Tensor empty_map(at::IntArrayRef sizes, const at::Tensor& like);

inline at::Tensor dense(const at::Tensor& map) { return map.contiguous(at::MemoryFormat::ChannelsLast); }

template <class Number>
Number* values_or_null(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<Number>() : nullptr;
}

}  // namespace fovea::cpu

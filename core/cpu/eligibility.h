#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::cpu {

/// Whether Fovea's own kernels may take a map: one on the CPU, in FP32 or double and channels-last, outside autocast,
/// graph capture and any PlainOperators.
bool takes(const at::Tensor& map);

/// Under graph capture or any PlainOperators.
bool wants_plain_operators();

/// While one lives, this thread's layers use LibTorch's operators alone, as they do on a GPU.
class PlainOperators {
 public:
  PlainOperators();
  ~PlainOperators();
  PlainOperators(const PlainOperators&) = delete;
  PlainOperators& operator=(const PlainOperators&) = delete;
};

/// A channels-last map of these sizes, with the type of `like`.
at::Tensor empty_map(at::IntArrayRef sizes, const at::Tensor& like);

inline at::Tensor dense(const at::Tensor& map) { return map.contiguous(at::MemoryFormat::ChannelsLast); }

template <class Number>
Number* values_or_null(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<Number>() : nullptr;
}

}  // namespace fovea::cpu

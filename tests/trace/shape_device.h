#pragma once

#include <functional>
#include <map>
#include <string>

#include <ATen/ATen.h>

namespace fovea::test {

struct Cost {
  int64_t kernels = 0;
  double bytes = 0;
  double flops = 0;  ///< of convolutions, matrix products and attention

  Cost& operator+=(const Cost& other);
};

using CostByOperator = std::map<std::string, Cost>;

Cost total_of(const CostByOperator& operators);

struct Trace {
  CostByOperator operators;
  double peak_bytes = 0;  ///< above what was allocated at the start
  double start_bytes = 0;
  double bytes_to_host = 0;
  int waits = 0;  ///< for the device
};

/// A PrivateUse1 device whose tensors have shapes and no values, under CUDA's autocast. The first call registers it.
at::Device shape_device();

/// What a GPU would do for `work` on that device.
Trace trace(const std::function<void()>& work);

/// Within `trace`: what has been counted so far, which the trace then forgets.
CostByOperator take_costs();

/// For operators that are implemented on that device.
void count(const std::string& name, const Cost& cost);

/// An expanded dimension counts once.
double bytes_of(const at::Tensor& tensor);

}  // namespace fovea::test

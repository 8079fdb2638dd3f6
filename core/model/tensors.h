#pragma once

#include <map>
#include <string>
#include <vector>

#include <ATen/ATen.h>

namespace fovea {

struct NamedTensor {
  std::string name;
  at::Tensor tensor;
};

/// Losses or outputs, in the model's order.
using NamedTensors = std::vector<NamedTensor>;

/// Weights or training state, by name.
using TensorMap = std::map<std::string, at::Tensor>;

/// Throws RunError where there is no such tensor.
const at::Tensor& tensor_named(const NamedTensors& tensors, std::string_view name);

/// Copies each of `destination`'s tensors from `source`, keeping its own device, type and strides. Throws InputError,
/// naming `origin`, before anything is changed if one is missing or has another shape.
void copy_tensors(const TensorMap& source, const TensorMap& destination, const std::string& origin);

std::vector<at::Tensor> values_of(const TensorMap& tensors);

/// "[2, 3, 224, 224]".
std::string shape_text(at::IntArrayRef sizes);

/// Half-precision tensors become FP32; FP32 and double stay as they are.
at::Tensor at_least_float(const at::Tensor& tensor);

}  // namespace fovea

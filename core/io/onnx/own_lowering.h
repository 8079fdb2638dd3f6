#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <ATen/core/Tensor.h>

namespace fovea::experimental {

/// One call of an operator in `predict`, and the ONNX graph that its nodes go into. Arguments go by their names in the
/// operator's schema, and tensors by their names in the ONNX graph.
class OnnxCall {
 public:
  using Attributes = std::map<std::string, std::variant<int64_t, double, std::string, std::vector<int64_t>>>;

  virtual ~OnnxCall() = default;

  /// Whether an optional argument was given.
  virtual bool has(const std::string& argument) const = 0;
  virtual std::string tensor(const std::string& argument) const = 0;
  virtual int64_t integer(const std::string& argument) const = 0;
  virtual std::vector<int64_t> integers(const std::string& argument) const = 0;
  virtual double number(const std::string& argument) const = 0;
  virtual bool flag(const std::string& argument) const = 0;

  /// Adds a node of opset 17, and returns its output.
  virtual std::string add(const std::string& op, const std::vector<std::string>& inputs,
                          const Attributes& attributes = {}) = 0;
  virtual std::string constant(const at::Tensor& values) = 0;
};

/// Returns the operator's outputs.
using OnnxLowering = std::function<std::vector<std::string>(OnnxCall&)>;

/// Tells exports how to write `op`, such as "aten::softplus" or a program's own "mine::warp". It replaces Fovea's
/// lowering of that name, and must come before any export starts. Each export verifies the result in ONNX Runtime.
void add_onnx_lowering(const std::string& op, OnnxLowering lowering);

}  // namespace fovea::experimental

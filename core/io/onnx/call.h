#pragma once

#include <functional>

#include <fovea/core/io/onnx/builder.h>

namespace fovea::onnx {

/// A captured node, as its lowering sees it. Arguments go by their names in the operator's ATen schema.
class Call {
 public:
  using NameOf = std::function<Name(ValueId)>;

  Call(const Graph& graph, const Node& node, Builder& builder, NameOf name_of)
      : onnx(builder), graph_(graph), node_(node), name_of_(std::move(name_of)) {}

  /// Whether the argument exists in this overload and was given.
  bool has(const std::string& key) const;
  bool is_tensor(const std::string& key) const;

  /// Empty where the tensor was not given.
  Name tensor(const std::string& key) const;
  /// A tensor or a scalar argument, in `type`.
  Name operand(const std::string& key, at::ScalarType type) const;
  /// A constant of the output's type.
  Name scalar(double number) const { return onnx.scalar(number, output().type); }
  /// A list of tensors, each in `type`.
  std::vector<Name> operands(const std::string& key, at::ScalarType type) const;

  const Value& value(const std::string& key) const;
  const Value& output(size_t index = 0) const { return graph_[node_.outputs.at(index)]; }
  size_t output_count() const { return node_.outputs.size(); }
  int64_t rank(const std::string& key) const { return static_cast<int64_t>(value(key).shape.size()); }

  const Argument& argument(const std::string& key) const;
  Extent extent(const std::string& key) const { return std::get<Extent>(argument(key)); }
  int64_t integer(const std::string& key) const { return fixed(extent(key)); }
  std::vector<int64_t> integers(const std::string& key) const;
  /// A height and a width, which may have been given as one number.
  std::vector<int64_t> pair(const std::string& key) const;
  double number(const std::string& key) const;
  bool flag(const std::string& key) const { return std::get<bool>(argument(key)); }
  const std::string& text(const std::string& key) const { return std::get<std::string>(argument(key)); }
  /// A dimension of the tensor `of`, counted from the front.
  int64_t axis(const std::string& key, const std::string& of = "self") const;
  /// Refuses an extent that follows the batch size.
  int64_t fixed(const Extent& extent) const;

  /// Throws RunError: this use of the operator has no lowering.
  [[noreturn]] void refuse(const std::string& use) const;

  Builder& onnx;

 private:
  Name in_type(ValueId id, at::ScalarType type) const;

  const Graph& graph_;
  const Node& node_;
  NameOf name_of_;
};

/// Writes ONNX nodes for a call and returns the names of its outputs.
using Lowering = std::function<std::vector<Name>(const Call&)>;
using LoweringTable = std::map<std::string, Lowering>;

/// By operator name, such as "aten::conv2d".
LoweringTable& lowerings();

/// A lowering from a function that returns one output.
Lowering single(std::function<Name(const Call&)> lower);

LoweringTable arithmetic_lowerings();
LoweringTable detection_lowerings();
LoweringTable layer_lowerings();
LoweringTable quantization_lowerings();
LoweringTable shape_lowerings();

}  // namespace fovea::onnx

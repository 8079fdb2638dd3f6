#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/io/onnx/call.h>

namespace fovea::onnx {

void Call::refuse(const std::string& use) const {
  throw RunError(fmt::format("{} has no ONNX lowering {}", node_.op, use), "write that part of predict another way");
}

const Argument& Call::argument(const std::string& key) const {
  const auto found = node_.arguments.find(key);
  if (found == node_.arguments.end()) refuse(fmt::format("in the form that lacks '{}'", key));
  return found->second;
}

bool Call::has(const std::string& key) const {
  return node_.arguments.contains(key) && !std::holds_alternative<std::monostate>(argument(key));
}

bool Call::is_tensor(const std::string& key) const {
  return has(key) && std::holds_alternative<ValueId>(argument(key));
}

const Value& Call::value(const std::string& key) const { return graph_[std::get<ValueId>(argument(key))]; }

Name Call::tensor(const std::string& key) const {
  return has(key) ? name_of_(std::get<ValueId>(argument(key))) : Name();
}

Name Call::in_type(ValueId id, at::ScalarType type) const {
  return graph_[id].type == type ? name_of_(id) : onnx.cast(name_of_(id), type);
}

Name Call::operand(const std::string& key, at::ScalarType type) const {
  if (is_tensor(key)) return in_type(std::get<ValueId>(argument(key)), type);
  const auto* whole = std::get_if<Extent>(&argument(key));
  if (whole == nullptr) return onnx.scalar(number(key), type);
  if (whole->is_fixed()) return onnx.constant(at::scalar_tensor(whole->fixed, at::kLong).to(type));
  return onnx.cast(onnx.reshape(onnx.extents({*whole}), {}), type);
}

std::vector<Name> Call::operands(const std::string& key, at::ScalarType type) const {
  std::vector<Name> names;
  for (const ValueId id : std::get<std::vector<ValueId>>(argument(key))) names.push_back(in_type(id, type));
  return names;
}

int64_t Call::fixed(const Extent& extent) const {
  if (!extent.is_fixed()) refuse("where this size follows the batch size");
  return extent.fixed;
}

std::vector<int64_t> Call::integers(const std::string& key) const {
  if (!has(key)) return {};
  if (std::holds_alternative<Extent>(argument(key))) return {integer(key)};
  std::vector<int64_t> values;
  for (const Extent& item : std::get<std::vector<Extent>>(argument(key))) values.push_back(fixed(item));
  return values;
}

std::vector<int64_t> Call::pair(const std::string& key) const {
  std::vector<int64_t> values = integers(key);
  if (values.size() == 1) values.push_back(values[0]);
  return values;
}

double Call::number(const std::string& key) const {
  if (const auto* value = std::get_if<double>(&argument(key))) return *value;
  if (const auto* value = std::get_if<bool>(&argument(key))) return *value ? 1 : 0;
  return static_cast<double>(integer(key));
}

int64_t Call::axis(const std::string& key, const std::string& of) const {
  return at::maybe_wrap_dim(integer(key), rank(of));
}

Lowering single(std::function<Name(const Call&)> lower) {
  return [lower = std::move(lower)](const Call& call) { return std::vector{lower(call)}; };
}

LoweringTable& lowerings() {
  static LoweringTable table = [] {
    LoweringTable all = arithmetic_lowerings();
    all.merge(detection_lowerings());
    all.merge(layer_lowerings());
    all.merge(quantization_lowerings());
    all.merge(shape_lowerings());
    return all;
  }();
  return table;
}

}  // namespace fovea::onnx

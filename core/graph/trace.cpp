#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/execution_mode.h>
#include <fovea/core/graph/trace.h>
#include <fovea/core/torch/operator_calls.h>
#include <fovea/core/torch/tensor_identity.h>

namespace fovea {
namespace {

std::vector<Extent> fixed_extents(at::IntArrayRef sizes) {
  std::vector<Extent> extents;
  for (const int64_t size : sizes) extents.push_back({size});
  return extents;
}

/// "aten::add_" and "aten::__iand__" become "aten::add" and "aten::__and__".
std::string functional_name(std::string name) {
  if (name.starts_with("aten::__i")) return name.erase(8, 1);
  if (name.ends_with('_') && !name.ends_with("__")) name.pop_back();
  return name;
}

/// Whether the operator's result equals its first argument. Some of these run for one batch size and not for another.
bool changes_nothing(const std::string& op, const at::Tensor& input, const at::Tensor& output) {
  static const std::set<std::string> copies{"aten::contiguous", "aten::clone", "aten::detach", "aten::alias",
                                            "aten::lift_fresh"};
  return copies.contains(op) || (op == "aten::to" && input.scalar_type() == output.scalar_type());
}

class GraphTracer {
 public:
  GraphTracer(const TensorMap& weights, const at::Tensor& images, ValueObserver observer)
      : observer_(std::move(observer)) {
    for (const auto& [name, tensor] : weights) weight_names_[libtorch::identity_of(tensor)] = name;
    graph_.input = define(images, /*varies=*/true);
  }

  libtorch::OperatorWatcher watcher() {
    return {.before = [this](const libtorch::OperatorCall& call) { begin_node(call); },
            .after = [this](const std::vector<c10::IValue>& results) { end_node(results); }};
  }

  Graph finish(const NamedTensors& outputs) {
    for (const auto& [name, tensor] : outputs) graph_.outputs.push_back({name, read(tensor)});
    return std::move(graph_);
  }

 private:
  struct Known {
    libtorch::IdentityPin identity;
    ValueId id;
    int64_t version;
  };

  bool varies(ValueId id) const { return varying_[static_cast<size_t>(id)]; }

  void bind(const at::Tensor& tensor, ValueId id) {
    known_.insert_or_assign(
        libtorch::identity_of(tensor),
        Known{.identity = libtorch::IdentityPin(tensor), .id = id, .version = libtorch::version_of(tensor)});
  }

  ValueId define(const at::Tensor& tensor, bool varies) {
    const ValueId id{graph_.values.size()};
    graph_.values.push_back({fixed_extents(tensor.sizes()), tensor.scalar_type()});
    varying_.push_back(varies);
    bind(tensor, id);
    if (varies && observer_) observer_(id, tensor);
    return id;
  }

  ValueId read(const at::Tensor& tensor) {
    const auto found = known_.find(libtorch::identity_of(tensor));
    const bool current = found != known_.end() && found->second.version == libtorch::version_of(tensor);
    if (!current && found != known_.end() &&
        (varies(found->second.id) || written_from_images_.contains(libtorch::storage_identity_of(tensor)))) {
      throw RunError("predict reads a tensor after changing it in place through a view, which a graph cannot express",
                     "build the tensor with cat, stack or where instead of assigning to a part of it");
    }
    const ValueId id = current ? found->second.id : define(tensor, /*varies=*/false);
    Value& value = graph_[id];
    if (!varies(id) && !value.constant.defined()) {
      // Copied when first read: by then a tensor that was filled through its pointer has its content.
      const auto weight = weight_names_.find(libtorch::identity_of(tensor));
      if (weight != weight_names_.end()) value.name = weight->second;
      value.constant = value.name.empty() ? tensor.detach().clone() : tensor.detach();
    }
    return id;
  }

  Argument argument(const c10::IValue& value) {
    if (value.isTensor()) return value.toTensor().defined() ? Argument(read(value.toTensor())) : Argument();
    if (value.isBool()) return value.toBool();
    if (value.isInt()) return Extent{value.toInt()};
    if (value.isDouble()) return value.toDouble();
    if (value.isString()) return value.toStringRef();
    if (value.isIntList()) return fixed_extents(value.toIntVector());
    if (value.isDoubleList()) return value.toDoubleVector();
    if (!value.isList()) return {};
    std::vector<ValueId> ids;
    for (const c10::IValue& item : value.toListRef()) {
      if (item.isTensor() && item.toTensor().defined()) ids.push_back(read(item.toTensor()));
    }
    return ids;
  }

  void begin_node(const libtorch::OperatorCall& call) {
    const auto& [schema, inputs] = call;
    node_ = {functional_name(schema.name())};
    for (size_t index = 0; index < inputs.size(); ++index) {
      node_.arguments[schema.arguments().at(index).name()] = argument(inputs[index]);
    }
    first_input_ = !inputs.empty() && inputs[0].isTensor() ? inputs[0].toTensor() : at::Tensor();
    in_place_ = schema.is_mutable();
  }

  void end_node(const std::vector<c10::IValue>& results) {
    const at::Tensor first_input = std::move(first_input_);
    const bool from_images = std::ranges::any_of(node_.inputs(), [&](ValueId id) { return varies(id); });
    for (const c10::IValue& result : results) {
      if (result.isTensor() && first_input.defined() && changes_nothing(node_.op, first_input, result.toTensor())) {
        bind(result.toTensor(), known_.at(libtorch::identity_of(first_input)).id);
        return;
      }
      if (from_images && !result.isTensor() && !result.isTensorList()) {
        throw RunError(fmt::format("predict reads a value that depends on the images, with {}", node_.op),
                       "a graph would keep one image's value for all; compute with tensors, such as where, instead");
      }
      if (!result.isTensor() && !result.isTensorList()) continue;
      for (const at::Tensor& tensor : result.isTensor() ? std::vector{result.toTensor()} : result.toTensorVector()) {
        if (!tensor.defined()) continue;
        if (in_place_ && from_images) written_from_images_.insert(libtorch::storage_identity_of(tensor));
        node_.outputs.push_back(define(tensor, from_images));
      }
    }
    graph_.nodes.push_back(std::move(node_));
  }

  ValueObserver observer_;
  Graph graph_;
  std::vector<bool> varying_;
  std::unordered_map<const void*, Known> known_;
  std::unordered_map<const void*, std::string> weight_names_;
  std::set<const void*> written_from_images_;
  Node node_;
  at::Tensor first_input_;
  bool in_place_ = false;
};

std::pair<Graph, NamedTensors> trace_predict(Model& model, const at::Tensor& images, const ValueObserver& observer) {
  const EvaluationScope evaluating(model);
  GraphTracer tracer(weights_of(model), images, observer);
  NamedTensors outputs;
  const ExecutionScope capturing({.captures_graph = true});
  libtorch::watch_operators(tracer.watcher(), [&] { outputs = model.predict(images); });
  return {tracer.finish(outputs), outputs};
}

}  // namespace

Graph trace(Model& model, const at::Tensor& images) { return trace_predict(model, images, {}).first; }

void observe(Model& model, const ImageFeed& images, const ValueObserver& observer) {
  FunctionPredictor observed(
      [&](const at::Tensor& batch) { return trace_predict(model, batch.to(at::kFloat), observer).second; });
  images(observed);
}

}  // namespace fovea

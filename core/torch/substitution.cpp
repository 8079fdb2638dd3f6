#include <fovea/core/torch/autograd_hooks.h>
#include <fovea/core/torch/operator_calls.h>
#include <fovea/core/torch/substitution.h>

namespace fovea::libtorch {

// A watcher cannot hand an operator other tensors, but it can change which memory a tensor stands for. So the operands
// point to the substitutes while the operator runs, and to their own values again afterwards. Autograd keeps the
// operands themselves, and so the same exchange is made around the operator's backward pass. No value is overwritten.
namespace {

class Exchange {
 public:
  Exchange(LayerOperands operands, LayerOperands substitutes)
      : operands_(std::move(operands)), other_values_(std::move(substitutes)) {}
  /// A backward pass that throws leaves the substitutes in place, until its graph goes.
  ~Exchange() {
    if (is_substituted_) apply();
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  /// A second call undoes the first.
  void apply() {
    operands_.input.set_data(std::exchange(other_values_.input, operands_.input.tensor_data()));
    operands_.weight.set_data(std::exchange(other_values_.weight, operands_.weight.tensor_data()));
    is_substituted_ = !is_substituted_;
  }

 private:
  LayerOperands operands_;
  LayerOperands other_values_;
  bool is_substituted_ = false;
};

std::optional<int64_t> filter_dim_of(const std::string& op) {
  if (op == "aten::conv2d" || op == "aten::linear") return 0;
  if (op == "aten::conv_transpose2d") return 1;
  return std::nullopt;
}

}  // namespace

void with_substituted_operands(const Substitution& substitution, const std::function<void()>& work) {
  std::shared_ptr<Exchange> running;
  const auto before = [&](const OperatorCall& call) {
    const std::optional<int64_t> filter_dim = filter_dim_of(call.schema.name());
    if (!filter_dim) return;
    const LayerOperands given{call.arguments[0].toTensor(), call.arguments[1].toTensor()};
    running = std::make_shared<Exchange>(given, substitution(given, *filter_dim));
    running->apply();
  };
  const auto after = [&](const std::vector<c10::IValue>& results) {
    const std::shared_ptr<Exchange> exchange = std::exchange(running, nullptr);
    if (!exchange) return;
    exchange->apply();
    if (!results.empty()) around_backward_of(results[0].toTensor(), [exchange] { exchange->apply(); });
  };
  watch_operators({.before = before, .after = after}, work);
}

}  // namespace fovea::libtorch

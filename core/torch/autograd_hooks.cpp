#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/utils/lambda_post_hook.h>

#include <fovea/core/torch/autograd_hooks.h>

namespace fovea::libtorch {

namespace {

using Gradients = torch::autograd::variable_list;

struct ActionBefore : torch::autograd::FunctionPreHook {
  explicit ActionBefore(std::function<void()> given) : action(std::move(given)) {}

  Gradients operator()(const Gradients& gradients) override {
    action();
    return gradients;
  }

  std::function<void()> action;
};

auto action_after(std::function<void()> action) {
  return std::make_unique<torch::autograd::utils::LambdaPostHook>(
      [action = std::move(action)](const Gradients& outputs, const Gradients&) {
        action();
        return outputs;
      });
}

}  // namespace

GradientHook::GradientHook(const at::Tensor& parameter, std::function<void()> action)
    : accumulator_(torch::autograd::impl::grad_accumulator(parameter)),
      key_(accumulator_->add_post_hook(action_after(std::move(action)))) {}

GradientHook::~GradientHook() { accumulator_->del_post_hook(key_); }

void around_backward_of(const at::Tensor& result, const std::function<void()>& action) {
  const auto& node = result.grad_fn();
  if (!node) return;
  node->add_pre_hook(std::make_unique<ActionBefore>(action));
  node->add_post_hook(action_after(action));
}

}  // namespace fovea::libtorch

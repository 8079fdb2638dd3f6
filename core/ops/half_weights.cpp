#include <fovea/core/fused/operands.h>
#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/fused_kernels.h>
#include <fovea/core/ops/half_weights.h>
#include <fovea/core/torch/tensor_identity.h>

namespace fovea {

namespace {

/// The undefined ones stay so.
std::vector<at::Tensor> cast_together(at::TensorList tensors, at::ScalarType type) {
  std::vector<at::Tensor> all;
  std::vector<at::Tensor> sources;
  std::vector<at::Tensor> copies;
  for (const at::Tensor& tensor : tensors) {
    all.push_back(tensor.defined() ? at::empty_like(tensor, tensor.options().dtype(type)) : tensor);
    if (!tensor.defined()) continue;
    sources.push_back(tensor);
    copies.push_back(all.back());
  }
  if (!sources.empty()) at::_foreach_copy_(copies, sources);
  return all;
}

struct CastTogether : torch::autograd::Function<CastTogether> {
  static fused::Gradients forward(fused::Context* context, at::TensorList weights, at::ScalarType type) {
    fused::Gradients copies = cast_together(weights, type);
    fused::Gradients frozen;
    for (size_t index = 0; index < weights.size(); ++index) {
      if (!weights[index].requires_grad()) frozen.push_back(copies[index]);
    }
    context->mark_non_differentiable(frozen);
    context->set_materialize_grads(false);
    fused::keep_plan(context, at::kFloat);
    return copies;
  }

  static fused::Gradients backward(fused::Context* context, const fused::Gradients& of_copies) {
    fused::Gradients of_weights = cast_together(of_copies, fused::kept_plan<at::ScalarType>(context));
    of_weights.emplace_back();  // none for the type
    return of_weights;
  }
};

}  // namespace

HalfWeights::HalfWeights(const std::vector<at::Tensor>& weights) : scope_({.half_weights = this}) {
  constexpr int64_t elements_a_group = int64_t{6} << 20;  // about a bucket of gradients
  if (weights.empty() || !weight_cast_kernel.serves(weights[0])) return;
  type_ = fused::autocast_type_for(weights[0]);
  int64_t elements = elements_a_group;
  for (const at::Tensor& weight : weights) {
    if (!type_ || weight.scalar_type() != at::kFloat || members_.contains(libtorch::identity_of(weight))) continue;
    if (elements >= elements_a_group) {
      groups_.emplace_back();
      elements = 0;
    }
    elements += weight.numel();
    groups_.back().push_back(weight);
    members_[libtorch::identity_of(weight)].group = groups_.size() - 1;
  }
}

at::Tensor HalfWeights::copy_of(const at::Tensor& weight) {
  const auto found = members_.find(libtorch::identity_of(weight));
  if (found == members_.end() || fused::autocast_type_for(weight) != type_) return weight;
  if (c10::InferenceMode::is_enabled()) return weight;  // copies made there could not serve the rest of their group
  const Member& member = found->second;
  if (!member.copy.defined()) {
    const at::AutoGradMode also_for_later_users(true);
    const std::vector<at::Tensor>& group = groups_[member.group];
    const fused::Gradients copies = CastTogether::apply(at::TensorList(group), *type_);
    for (size_t index = 0; index < group.size(); ++index) {
      members_[libtorch::identity_of(group[index])] = {
          .group = member.group, .copy = copies[index], .version = libtorch::version_of(group[index])};
    }
  }
  return member.version == libtorch::version_of(weight) ? member.copy : weight;
}

at::Tensor for_products(const at::Tensor& weight) {
  const ExecutionMode& mode = execution_mode();
  return mode.half_weights != nullptr && !mode.plain_operators && weight.defined() ? mode.half_weights->copy_of(weight)
                                                                                   : weight;
}

std::vector<at::Tensor> product_weights_of(torch::nn::Module& module) {
  std::vector<at::Tensor> weights;
  module.apply([&](torch::nn::Module& part) {
    if (const auto* convolution = part.as<Conv2d>()) weights.push_back(convolution->weight);
    if (const auto* linear = part.as<Linear>()) weights.insert(weights.end(), {linear->weight, linear->bias});
  });
  std::erase_if(weights, [](const at::Tensor& weight) { return !weight.defined(); });
  return weights;
}

}  // namespace fovea

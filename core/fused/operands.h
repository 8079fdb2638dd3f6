#pragma once

// What the fused operators share on the host: choosing a kernel's types, and autograd's bookkeeping.

#include <torch/csrc/autograd/custom_function.h>

#include <fovea/core/device/kernel_call.h>
#include <fovea/core/fused/fused_kernel.h>
#include <fovea/core/kernels/packs.h>

namespace fovea::fused {

using Context = torch::autograd::AutogradContext;
using Gradients = torch::autograd::variable_list;

/// Calls `visit(element)` with a value of the kernels' type for `type`.
template <class Visit>
void with_element(at::ScalarType type, const Visit& visit) {
  if (type == at::kHalf) return visit(kernels::Half());
  if (type == at::kBFloat16) return visit(kernels::BFloat16());
  visit(float());
}

/// Calls `visit(pack)` with the widest pack that divides the channels of `map`.
template <class Visit>
void with_pack(const at::Tensor& map, const Visit& visit) {
  with_element(map.scalar_type(), [&]<class Element>(Element) {
    if (map.size(1) % kernels::WidePack<Element>::width == 0) return visit(kernels::WidePack<Element>());
    visit(kernels::Pack<Element, 1>());
  });
}

/// `tensor` itself where it is in `layout` and aligned for packs, and otherwise a copy. An undefined one stays so.
inline at::Tensor packed(const at::Tensor& tensor, at::MemoryFormat layout = at::MemoryFormat::Contiguous) {
  if (!tensor.defined()) return tensor;
  const bool is_aligned = reinterpret_cast<uintptr_t>(tensor.data_ptr()) % kernels::widest_access == 0;
  return is_aligned && tensor.is_contiguous(layout) ? tensor : tensor.clone(layout);
}

inline at::Tensor packed_map(const at::Tensor& map) { return packed(map, at::MemoryFormat::ChannelsLast); }

inline at::Tensor map_like(const at::Tensor& map) {
  return at::empty(map.sizes(), map.options(), at::MemoryFormat::ChannelsLast);
}

inline at::Tensor floats_beside(const at::Tensor& tensor, at::IntArrayRef sizes) {
  return at::empty(sizes, tensor.options().dtype(at::kFloat));
}

template <class Plan>
struct KeptPlan : torch::CustomClassHolder {
  explicit KeptPlan(Plan kept) : plan(std::move(kept)) {}
  Plan plan;
};

/// Keeps what the backward pass needs besides tensors.
template <class Plan>
void keep_plan(Context* context, Plan plan) {
  context->saved_data["plan"] = c10::IValue::make_capsule(c10::make_intrusive<KeptPlan<Plan>>(std::move(plan)));
}

/// Every fused backward pass starts here, so this is also where a request for its own gradient is refused.
template <class Plan>
Plan& kept_plan(Context* context) {
  refuse_second_gradients();
  return dynamic_cast<KeptPlan<Plan>&>(*context->saved_data["plan"].toCapsule()).plan;
}

}  // namespace fovea::fused

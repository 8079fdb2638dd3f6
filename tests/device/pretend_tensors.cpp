#include <set>

#include <ATen/EmptyTensor.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include <fovea/tests/device/pretend_tensors.h>

namespace fovea::test {

namespace {

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, std::optional<at::ScalarType> type,
                         std::optional<at::Layout>, std::optional<at::Device>, std::optional<bool>) {
  return at::detail::empty_strided_generic(sizes, strides, c10::GetAllocator(at::kPrivateUse1),
                                           c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                           c10::dtype_or_default(type));
}

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> type, std::optional<at::Layout>,
                 std::optional<at::Device>, std::optional<bool>, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, c10::GetAllocator(at::kPrivateUse1),
                                   c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), c10::dtype_or_default(type),
                                   format);
}

const at::Tensor& resize_tensor(const at::Tensor& tensor, at::IntArrayRef sizes,
                                std::optional<at::MemoryFormat> format) {
  if (tensor.sizes() != sizes) {
    const at::Tensor fresh = at::empty(sizes, tensor.options(), format);
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(fresh.storage());
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, fresh.strides(), 0);
  }
  return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter): the operator's signature is ATen's
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize_tensor);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("record_stream", [](at::Tensor&, at::Stream) {});
  library.impl("_has_compatible_shallow_copy_type", [](const at::Tensor&, const at::Tensor&) { return true; });
}

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) { library.fallback(torch::CppFunction::makeFallthrough()); }

// CUDA's own lists.
#define FOVEA_IN_HALF(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, lower_precision_fp)
#define FOVEA_IN_FP32(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32)
#define FOVEA_GIVES_FP32(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32_set_opt_dtype)
#define FOVEA_IN_WIDEST(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, promote)

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {  // the macros need this name, and ATen's
  using namespace at;
  AT_FORALL_LOWER_PRECISION_FP(FOVEA_IN_HALF)
  AT_FORALL_FP32(FOVEA_IN_FP32)
  AT_FORALL_FP32_SET_OPT_DTYPE(FOVEA_GIVES_FP32)
  AT_FORALL_DIFFERENT_REDISPATCH_SIGNATURE(KERNEL_DIFFERENT_REDISPATCH_SIGNATURE_PRIVATEUSEONE)
  AT_FORALL_PROMOTE(FOVEA_IN_WIDEST)
}

}  // namespace

std::vector<at::Tensor> tensors_in(c10::ArrayRef<c10::IValue> values) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& value : values) {
    if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
    if (value.isList()) std::ranges::move(tensors_in(value.toListRef()), std::back_inserter(tensors));
  }
  return tensors;
}

bool waits_on_a_gpu(const std::string& name, const std::vector<at::Tensor>& arguments) {
  static const std::set<std::string> always{"_local_scalar_dense",
                                            "nonzero",
                                            "masked_select",
                                            "equal",
                                            "bincount",
                                            "_unique",
                                            "_unique2",
                                            "unique_dim",
                                            "unique_consecutive",
                                            "repeat_interleave"};
  const auto is_mask = [](const at::Tensor& tensor) { return tensor.scalar_type() == at::kBool; };
  const bool indexes = name == "index" || name == "_index_put_impl_";
  return always.contains(name) || (indexes && std::any_of(arguments.begin() + 1, arguments.end(), is_mask));
}

}  // namespace fovea::test

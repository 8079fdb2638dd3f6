#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::libtorch {

/// Equal for copies of one `at::Tensor`, and different for its views.
inline const void* identity_of(const at::Tensor& tensor) { return tensor.unsafeGetTensorImpl(); }

/// Equal for a tensor and its views.
inline const void* storage_identity_of(const at::Tensor& tensor) { return tensor.storage().unsafeGetStorageImpl(); }

/// It grows whenever the tensor or one of its views is changed in place.
inline int64_t version_of(const at::Tensor& tensor) { return tensor._version(); }

/// Keeps a tensor's identity from going to another tensor, without keeping its memory.
class IdentityPin {
 public:
  explicit IdentityPin(const at::Tensor& tensor) : pointer_(tensor.getIntrusivePtr()) {}

 private:
  c10::weak_intrusive_ptr<at::TensorImpl, at::UndefinedTensorImpl> pointer_;
};

}  // namespace fovea::libtorch

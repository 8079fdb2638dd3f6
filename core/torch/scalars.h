#pragma once

#include <ATen/ScalarOps.h>

namespace fovea::libtorch {

/// A tensor that operators treat as a plain number: it stays on the host, and does not widen the result's type.
inline at::Tensor as_operand(const at::Scalar& number) { return at::native::wrapped_scalar_tensor(number); }

}  // namespace fovea::libtorch

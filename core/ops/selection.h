#pragma once

#include <ATen/ATen.h>

namespace fovea {

/// The indices of the `count` highest of `scores`, [batch, length], best first. Ties go to the lower index on every
/// device and in an export, which `topk` alone does not promise. `count` is cut to the length.
at::Tensor best_indices(const at::Tensor& scores, int64_t count);

/// The rows `indices`, [batch, count], of `values`, [batch, length] or [batch, length, width].
at::Tensor take_rows(const at::Tensor& values, const at::Tensor& indices);

}  // namespace fovea

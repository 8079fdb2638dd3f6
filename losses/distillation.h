#pragma once

#include <ATen/ATen.h>

namespace fovea {

// Both compute in at least FP32, also under mixed precision.

/// The mean Kullback-Leibler divergence of the student's softened probabilities from the teacher's, times the
/// temperature's square, which keeps the gradient's size. Both are [batch, classes], or [batch, classes, height, width]
/// with any sides.
at::Tensor softened_divergence(const at::Tensor& student, const at::Tensor& teacher, double temperature);

/// One minus the linear centred kernel alignment (Kornblith et al., 2019) of two maps, [batch, channels, height, width]
/// with any channels and sides. It is 0 where cells that are alike in one are just as alike in the other.
at::Tensor feature_misalignment(const at::Tensor& student, const at::Tensor& teacher);

}  // namespace fovea

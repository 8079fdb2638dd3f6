#include <fovea/core/device/precision.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/resize.h>
#include <fovea/losses/distillation.h>

namespace fovea {

namespace {

/// [cells of all images, channels], with each channel's mean taken out, and with a norm of 1 in all.
at::Tensor centred_cells(const at::Tensor& map, int64_t height, int64_t width) {
  const at::Tensor cells = resize_bilinear(at_least_float(map), height, width).permute({0, 2, 3, 1}).flatten(0, 2);
  const at::Tensor centred = cells - cells.mean(0, /*keepdim=*/true);
  return centred * (centred.square().sum() + 1e-12).rsqrt();
}

at::Tensor squared_covariance(const at::Tensor& first, const at::Tensor& second) {
  return first.t().matmul(second).square().sum();
}

}  // namespace

at::Tensor softened_divergence(const at::Tensor& student, const at::Tensor& teacher, double temperature) {
  const AutocastScope exact(student.device().type(), Precision::fp32);
  at::Tensor wanted = at_least_float(teacher);
  if (student.dim() == 4) wanted = resize_bilinear(wanted, student.size(2), student.size(3));
  const at::Tensor log_wanted = (wanted / temperature).log_softmax(1);
  const at::Tensor log_given = (at_least_float(student) / temperature).log_softmax(1);
  return (log_wanted.exp() * (log_wanted - log_given)).sum(1).mean() * (temperature * temperature);
}

// The alignment is the cosine between the two matrices of all cells' dot products. It does not change when a map's
// channels are rotated or scaled together, so it needs no learnt adapter between two widths, and a student's checkpoint
// holds nothing but the student. It is computed from the channels' covariances, which are the smaller matrices.
at::Tensor feature_misalignment(const at::Tensor& student, const at::Tensor& teacher) {
  const AutocastScope exact(student.device().type(), Precision::fp32);
  const int64_t height = std::min(student.size(2), teacher.size(2));
  const int64_t width = std::min(student.size(3), teacher.size(3));
  const at::Tensor given = centred_cells(student, height, width);
  const at::Tensor wanted = centred_cells(teacher, height, width);
  const at::Tensor squared_norms = squared_covariance(given, given) * squared_covariance(wanted, wanted);
  return 1 - squared_covariance(given, wanted) * (squared_norms + 1e-20).rsqrt();
}

}  // namespace fovea

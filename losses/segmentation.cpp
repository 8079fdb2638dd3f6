#include <fovea/losses/segmentation.h>

namespace fovea {
namespace {

constexpr double least_divisor = 1e-12;

}  // namespace

at::Tensor pixel_cross_entropy(const at::Tensor& log_probabilities, const at::Tensor& masks,
                               const at::Tensor& class_weights, double focal_gamma) {
  const at::Tensor classes = masks.to(at::kLong).clamp_min(0).unsqueeze(1);
  return experimental::likelihood_loss(log_probabilities.gather(1, classes).squeeze(1), masks, class_weights,
                                       focal_gamma);
}

at::Tensor experimental::likelihood_loss(const at::Tensor& likelihoods, const at::Tensor& masks,
                                         const at::Tensor& class_weights, double focal_gamma) {
  const at::Tensor classes = masks.clamp_min(0).to(at::kInt);
  const at::Tensor weights = class_weights.index_select(0, classes.flatten()).view_as(classes) * (masks >= 0);
  at::Tensor likelihood = likelihoods;
  // The clamp keeps the gradient finite at p = 1 for a focal_gamma below 1.
  if (focal_gamma > 0) likelihood = likelihood * (1 - likelihood.exp()).clamp_min(least_divisor).pow(focal_gamma);
  return (weights * -likelihood).sum() / weights.sum().clamp_min(least_divisor);
}

at::Tensor dice_loss(const at::Tensor& log_probabilities, const at::Tensor& masks, const at::Tensor& class_weights) {
  const at::Tensor classes = masks.unsqueeze(1);
  const at::Tensor truth = classes == at::arange(log_probabilities.size(1), masks.options()).view({1, -1, 1, 1});
  const at::Tensor probabilities = log_probabilities.exp() * (classes >= 0);
  const at::Tensor overlap = (probabilities * truth).sum({0, 2, 3});
  const at::Tensor dice = (2 * overlap + 1) / (probabilities.sum({0, 2, 3}) + truth.sum({0, 2, 3}) + 1);
  return (class_weights * (1 - dice)).sum() / class_weights.sum().clamp_min(least_divisor);
}

}  // namespace fovea

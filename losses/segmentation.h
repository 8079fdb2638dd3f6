#pragma once

#include <ATen/ATen.h>

// Each loss takes `log_probabilities` [batch, classes, height, width], `masks` [batch, height, width] of class indices
// in which negative values are ignored, and `class_weights` [classes]. Each is 0 where every pixel is ignored.
namespace fovea {

/// The weighted mean of -(1 - p)^focal_gamma log p over the pixels, for p the true class's probability. A `focal_gamma`
/// of 0 gives cross-entropy, and one above it the focal loss of Lin et al., 2017.
at::Tensor pixel_cross_entropy(const at::Tensor& log_probabilities, const at::Tensor& masks,
                               const at::Tensor& class_weights, double focal_gamma = 0);

/// The weighted mean over the classes of 1 - (2 overlap + 1) / (predicted + true + 1), each summed over the batch.
at::Tensor dice_loss(const at::Tensor& log_probabilities, const at::Tensor& masks, const at::Tensor& class_weights);

namespace experimental {

/// `pixel_cross_entropy` from the true classes' own log-probabilities, [batch, height, width].
at::Tensor likelihood_loss(const at::Tensor& likelihoods, const at::Tensor& masks, const at::Tensor& class_weights,
                           double focal_gamma = 0);

}  // namespace experimental

}  // namespace fovea

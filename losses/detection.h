#pragma once

#include <ATen/ATen.h>

namespace fovea {

/// The smooth L1 distance summed over the rows, [..., 4], for which `selected`, [...], is true. The others may hold
/// anything.
at::Tensor box_loss(const at::Tensor& codes, const at::Tensor& target_codes, const at::Tensor& selected, double beta);

/// Each row's cross-entropy, times (1 - p)^`focal_gamma`. `logits` is [..., classes]; `labels` is [...], and a negative
/// one gives 0.
at::Tensor row_cross_entropy(const at::Tensor& logits, const at::Tensor& labels, double focal_gamma = 0);

/// Which of each image's `negatives`, [batch, anchors], are among the `how_many`, [batch], with the highest `losses`.
at::Tensor hardest_negatives(const at::Tensor& losses, const at::Tensor& negatives, const at::Tensor& how_many);

/// Binary cross-entropy for each cell of a grid. Those that are over half covered weigh `foreground_weight`, and the
/// others 1 minus that.
at::Tensor coverage_loss(const at::Tensor& logits, const at::Tensor& coverage, const at::Tensor& foreground_weight);

namespace experimental {

/// Each of `losses` times the weight of its label, [1 + classes] with the background first. Undefined weights are 1.
at::Tensor weighted_by_class(const at::Tensor& losses, const at::Tensor& labels, const at::Tensor& class_weights);

}  // namespace experimental

}  // namespace fovea

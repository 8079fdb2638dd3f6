#pragma once

#include <fovea/core/model/batch.h>

namespace fovea {

/// The mean cross-entropy of `logits` [batch, classes] against possibly mixed labels, in at least FP32.
/// `smoothing` is the share of each target that is spread evenly over all classes.
at::Tensor classification_loss(const at::Tensor& logits, const ClassTargets& targets, double smoothing);

namespace experimental {

/// `classification_loss` in which each class's term is times its weight, [classes]. The mean is over the images, and
/// not over their weights as PyTorch's is, so that a weight also tells in a batch of one class.
at::Tensor weighted_classification_loss(const at::Tensor& logits, const ClassTargets& targets, double smoothing,
                                        const at::Tensor& class_weights);

/// The mean binary cross-entropy of `logits` against `presence`, both [batch, classes]. `smoothing` moves each target
/// that share of the way to 0.5. Where `class_weights` is defined, it weighs the terms of the classes that are present.
at::Tensor multi_label_loss(const at::Tensor& logits, const at::Tensor& presence, double smoothing,
                            const at::Tensor& class_weights);

}  // namespace experimental

}  // namespace fovea

#pragma once

#include <fovea/core/model/batch.h>

namespace fovea {

/// The mean cross-entropy of `logits` [batch, classes] against possibly mixed labels, in at least FP32.
/// `smoothing` is the share of each target that is spread evenly over all classes.
at::Tensor classification_loss(const at::Tensor& logits, const ClassTargets& targets, double smoothing);

}  // namespace fovea

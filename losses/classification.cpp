#include <fovea/core/model/tensors.h>
#include <fovea/losses/classification.h>

namespace fovea {

at::Tensor classification_loss(const at::Tensor& logits, const ClassTargets& targets, double smoothing) {
  const at::Tensor log_probabilities = at_least_float(logits).log_softmax(1);
  const auto of = [&](const at::Tensor& labels) { return log_probabilities.gather(1, labels.unsqueeze(1)).squeeze(1); };
  at::Tensor likelihood = of(targets.labels);
  if (targets.weights.defined()) {
    const at::Tensor weights = targets.weights.to(likelihood.scalar_type());
    likelihood = weights * likelihood + (1 - weights) * of(targets.mixed_labels);
  }
  if (smoothing > 0) likelihood = (1 - smoothing) * likelihood + smoothing * log_probabilities.mean(1);
  return -likelihood.mean();
}

}  // namespace fovea

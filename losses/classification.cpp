#include <fovea/core/model/tensors.h>
#include <fovea/losses/classification.h>

namespace fovea {
namespace {

at::Tensor mean_surprise(const at::Tensor& log_probabilities, const ClassTargets& targets, double smoothing) {
  const auto of = [&](const at::Tensor& labels) { return log_probabilities.gather(1, labels.unsqueeze(1)).squeeze(1); };
  at::Tensor likelihood = of(targets.labels);
  if (targets.weights.defined()) {
    const at::Tensor weights = targets.weights.to(likelihood.scalar_type());
    likelihood = weights * likelihood + (1 - weights) * of(targets.mixed_labels);
  }
  if (smoothing > 0) likelihood = (1 - smoothing) * likelihood + smoothing * log_probabilities.mean(1);
  return -likelihood.mean();
}

}  // namespace

at::Tensor classification_loss(const at::Tensor& logits, const ClassTargets& targets, double smoothing) {
  return mean_surprise(at_least_float(logits).log_softmax(1), targets, smoothing);
}

at::Tensor experimental::weighted_classification_loss(const at::Tensor& logits, const ClassTargets& targets,
                                                      double smoothing, const at::Tensor& class_weights) {
  return mean_surprise(at_least_float(logits).log_softmax(1) * class_weights, targets, smoothing);
}

at::Tensor experimental::multi_label_loss(const at::Tensor& logits, const at::Tensor& presence, double smoothing,
                                          const at::Tensor& class_weights) {
  const at::Tensor values = at_least_float(logits);
  const at::Tensor wanted = presence * (1 - smoothing) + smoothing / 2;
  const at::Tensor for_presence = wanted * at::softplus(-values);
  const at::Tensor for_absence = (1 - wanted) * at::softplus(values);
  return ((class_weights.defined() ? for_presence * class_weights : for_presence) + for_absence).mean();
}

}  // namespace fovea

#include <fovea/losses/detection.h>

namespace fovea {

at::Tensor box_loss(const at::Tensor& codes, const at::Tensor& target_codes, const at::Tensor& selected, double beta) {
  const at::Tensor errors = at::where(selected.unsqueeze(-1), codes - target_codes, 0);
  return at::smooth_l1_loss(errors, at::zeros_like(errors), at::Reduction::Sum, beta);
}

at::Tensor row_cross_entropy(const at::Tensor& logits, const at::Tensor& labels, double focal_gamma) {
  at::Tensor losses = -logits.log_softmax(-1).gather(-1, labels.clamp_min(0).unsqueeze(-1)).squeeze(-1);
  // Kept off 0, where a power below 1 has no gradient.
  if (focal_gamma > 0) losses = losses * (-at::expm1(-losses)).clamp_min(1e-12).pow(focal_gamma);
  return at::where(labels >= 0, losses, 0);
}

at::Tensor hardest_negatives(const at::Tensor& losses, const at::Tensor& negatives, const at::Tensor& how_many) {
  const at::Tensor order = at::where(negatives, losses.detach(), -1).argsort(/*stable=*/true, 1, /*descending=*/true);
  const at::Tensor is_early = at::arange(order.size(1), order.options()) < how_many.unsqueeze(1);
  return at::zeros_like(negatives).scatter(1, order, is_early) & negatives;
}

at::Tensor coverage_loss(const at::Tensor& logits, const at::Tensor& coverage, const at::Tensor& foreground_weight) {
  constexpr double epsilon = 1e-5;
  const at::Tensor losses =
      -(coverage * (logits.sigmoid() + epsilon).log() + (1 - coverage) * ((-logits).sigmoid() + epsilon).log());
  return at::where(coverage > 0.5, losses * foreground_weight, losses * (1 - foreground_weight));
}

at::Tensor experimental::weighted_by_class(const at::Tensor& losses, const at::Tensor& labels,
                                           const at::Tensor& class_weights) {
  if (!class_weights.defined()) return losses;
  return losses * class_weights.index_select(0, labels.clamp_min(0).flatten()).view_as(labels);
}

}  // namespace fovea

#include <fovea/losses/classification.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

TEST(ClassificationLoss, EqualsCrossEntropyOnSoftTargets) {
  const at::Tensor logits = at::randn({4, 5}, at::kDouble);
  const ClassTargets targets{at::tensor({0, 1, 2, 4}, at::kLong), at::tensor({3, 1, 0, 2}, at::kLong),
                             at::tensor({0.25F, 0.5F, 1.0F, 0.0F})};
  const at::Tensor share = targets.weights.to(at::kDouble).unsqueeze(1);
  const at::Tensor soft = share * at::one_hot(targets.labels, 5) + (1 - share) * at::one_hot(targets.mixed_labels, 5);
  const auto reference = [&](const at::Tensor& truth) {
    return at::cross_entropy_loss(logits, truth, {}, at::Reduction::Mean, -100, 0.1).item<double>();
  };
  EXPECT_NEAR(classification_loss(logits, targets, 0.1).item<double>(), reference(soft), 1e-12);
  EXPECT_NEAR(classification_loss(logits, {targets.labels}, 0.1).item<double>(), reference(targets.labels), 1e-12);
}

}  // namespace
}  // namespace fovea::test

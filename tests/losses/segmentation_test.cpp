#include <fovea/losses/segmentation.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

struct LossCase {
  at::Tensor logits = at::randn({2, 3, 4, 5}, at::kDouble).requires_grad_();
  at::Tensor masks = at::randint(-1, 3, {2, 4, 5}, at::kShort);
  at::Tensor weights = at::tensor({1.0, 0.5, 3.0}, at::kDouble);

  at::Tensor log_probabilities() const { return logits.log_softmax(1); }

  /// Calls `visit(class, probability of each class)` for every pixel that counts.
  void for_each_pixel(const std::function<void(int64_t, const at::Tensor&)>& visit) const {
    const at::Tensor pixels = logits.detach().softmax(1).permute({0, 2, 3, 1}).reshape({-1, 3});
    for (int64_t index = 0; index < masks.numel(); ++index) {
      if (const auto truth = masks.flatten()[index].item<int64_t>(); truth >= 0) visit(truth, pixels[index]);
    }
  }
};

TEST(SegmentationLosses, CrossEntropyEqualsLibTorchs) {
  const LossCase given;
  const at::Tensor expected =
      at::cross_entropy_loss(given.logits, given.masks.to(at::kLong), given.weights, at::Reduction::Mean, -1);
  EXPECT_NEAR(pixel_cross_entropy(given.log_probabilities(), given.masks, given.weights).item<double>(),
              expected.item<double>(), 1e-12);
}

TEST(SegmentationLosses, FocalEqualsALoopOverThePixels) {
  const LossCase given;
  double sum = 0;
  double total_weight = 0;
  given.for_each_pixel([&](int64_t truth, const at::Tensor& probabilities) {
    const auto own = probabilities[truth].item<double>();
    sum -= given.weights[truth].item<double>() * std::pow(1 - own, 1.5) * std::log(own);
    total_weight += given.weights[truth].item<double>();
  });
  EXPECT_NEAR(pixel_cross_entropy(given.log_probabilities(), given.masks, given.weights, 1.5).item<double>(),
              sum / total_weight, 1e-12);
}

TEST(SegmentationLosses, DiceEqualsALoopOverThePixels) {
  const LossCase given;
  double expected = 0;
  for (int64_t index = 0; index < 3; ++index) {
    double overlap = 0;
    double sizes = 0;
    given.for_each_pixel([&](int64_t truth, const at::Tensor& probabilities) {
      overlap += truth == index ? probabilities[index].item<double>() : 0;
      sizes += probabilities[index].item<double>() + (truth == index ? 1 : 0);
    });
    expected += given.weights[index].item<double>() / 4.5 * (1 - (2 * overlap + 1) / (sizes + 1));
  }
  EXPECT_NEAR(dice_loss(given.log_probabilities(), given.masks, given.weights).item<double>(), expected, 1e-12);
}

TEST(SegmentationLosses, AreZeroWithZeroGradientsWhereEveryPixelIsIgnored) {
  LossCase given;
  given.masks.fill_(ignored_pixel);
  const at::Tensor total = pixel_cross_entropy(given.log_probabilities(), given.masks, given.weights) +
                           pixel_cross_entropy(given.log_probabilities(), given.masks, given.weights, 0.5) +
                           dice_loss(given.log_probabilities(), given.masks, given.weights);
  total.backward();
  EXPECT_EQ(total.item<double>(), 0);
  EXPECT_EQ(given.logits.grad().abs().sum().item<double>(), 0);
}

}  // namespace
}  // namespace fovea::test

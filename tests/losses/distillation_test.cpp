#include <fovea/core/device/precision.h>
#include <fovea/losses/distillation.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

TEST(SoftenedDivergence, EqualsLibTorchsOnImagesAndOnCells) {
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{4, 5}, {2, 5, 3, 4}}) {
    const at::Tensor student = at::randn(shape, at::kDouble);
    const at::Tensor teacher = 3 * at::randn(shape, at::kDouble);
    const at::Tensor sum = at::kl_div((student / 4).log_softmax(1), (teacher / 4).softmax(1), at::Reduction::Sum);
    const int64_t rows = student.numel() / 5;
    EXPECT_NEAR(softened_divergence(student, teacher, 4).item<double>(), 16 * sum.item<double>() / rows, 1e-12);
  }
}

TEST(SoftenedDivergence, ResizesTheTeachersCells) {
  const at::Tensor student = at::randn({2, 5, 3, 4}, at::kDouble);
  EXPECT_NEAR(softened_divergence(student, at::upsample_nearest2d(student, {6, 8}), 2).item<double>(), 0, 1e-12);
}

// The definition: the cosine between the two doubly centred matrices of the cells' dot products.
TEST(FeatureMisalignment, EqualsItsDefinitionOnKernelMatrices) {
  const at::Tensor student = at::randn({2, 7, 3, 4}, at::kDouble) + 1;
  const at::Tensor teacher = at::randn({2, 11, 3, 4}, at::kDouble) + student.narrow(1, 0, 1);
  const at::Tensor centring = at::eye(24, at::kDouble) - 1.0 / 24;
  const auto kernel_of = [&](const at::Tensor& map) {
    const at::Tensor cells = map.movedim(1, 3).reshape({24, -1});
    return centring.mm(cells.mm(cells.t())).mm(centring).flatten();
  };
  const auto cosine = at::cosine_similarity(kernel_of(student), kernel_of(teacher), 0).item<double>();
  EXPECT_NEAR(feature_misalignment(student, teacher).item<double>(), 1 - cosine, 1e-10);
}

TEST(FeatureMisalignment, IgnoresScaleOrderAndSizeAndStaysFiniteOnADeadMap) {
  const at::Tensor map = at::randn({2, 6, 3, 4});
  const at::Tensor other = at::upsample_nearest2d(100 * map.flip(1) + 5, {6, 8});
  const AutocastScope mixed(at::kCPU, Precision::bf16);
  EXPECT_NEAR(feature_misalignment(map, other).item<double>(), 0, 1e-5);

  const at::Tensor dead = at::zeros({2, 6, 3, 4}).requires_grad_();
  const at::Tensor loss = feature_misalignment(dead, map);
  loss.backward();
  EXPECT_EQ(loss.item<double>(), 1);
  EXPECT_TRUE(dead.grad().isfinite().all().item<bool>());
}

}  // namespace
}  // namespace fovea::test


#include <ATen/Parallel.h>

#include <fovea/core/device/torch_threads.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/ops/nms.h>
#include <fovea/core/ops/roi_align.h>
#include <fovea/core/ops/selection.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

namespace {

at::Tensor random_boxes(at::IntArrayRef count, double spread, double side) {
  std::vector<int64_t> shape = count.vec();
  shape.push_back(2);
  const at::Tensor corners = at::rand(shape, at::kDouble) * spread - 4;
  return at::cat({corners, corners + at::rand(shape, at::kDouble) * side}, -1);
}

std::vector<int64_t> values_in(const at::Tensor& indices) {
  const at::Tensor dense = indices.contiguous();
  return {dense.data_ptr<int64_t>(), dense.data_ptr<int64_t>() + dense.numel()};
}

TEST(Nms, KeepsTheBestOfEachGroupBreaksTiesByIndexAndPads) {
  const at::Tensor boxes =
      at::tensor({0, 0, 300, 300, 0, 0, 300, 290, 0, 0, 300, 300, 0, 0, 300, 150, 900, 0, 910, 9}).view({1, 5, 4});
  const at::Tensor scores = at::tensor({0.5, 0.5, 0.75, 0.0, -1.0}).view({1, 5});
  const at::Tensor groups = at::tensor({0, 0, 1, 0, 0}, at::kLong).view({1, 5});
  // 300 x 300 is beyond the largest half-precision number, and an IoU of exactly 0.5 does not suppress.
  for (const at::ScalarType type : {at::kHalf, at::kFloat, at::kDouble}) {
    EXPECT_EQ(values_in(nms(boxes.to(type), scores.to(type), groups, 2, 0.5, 5)),
              (std::vector<int64_t>{2, 0, 3, -1, -1}));
  }
  EXPECT_EQ(values_in(nms(boxes.to(at::kFloat), scores, groups, 2, 0.5, 1)), std::vector<int64_t>{2});
}

struct PoolingCase {
  std::vector<at::Tensor> maps{at::randn({2, 35, 6, 7}, at::kDouble), at::randn({2, 35, 3, 4}, at::kDouble)};
  at::Tensor rois = random_boxes({12}, 25, 20);
  at::Tensor images = at::arange(12) % 2;
  at::Tensor levels = at::arange(12) % 3 - 1;
  RoiAlignOptions options{{0.25, 0.125}, 3, 2};

  at::Tensor pool() const { return roi_align(maps, rois, images, levels, options); }
};

TEST(RoiAlign, PassesAGradientCheckInDouble) {
  at::manual_seed(0);
  for (const int64_t samples : {0, 2}) {
    PoolingCase given;
    given.options.samples = samples;
    for (at::Tensor& map : given.maps) map = map.slice(1, 0, 2).clone().requires_grad_();
    const at::Tensor weights = at::randn_like(given.pool());
    (given.pool() * weights).sum().backward();
    for (const at::Tensor& map : given.maps) {
      const at::Tensor numeric = at::zeros_like(map);
      for (int64_t index = 0; index < map.numel(); ++index) {
        const auto after_adding = [&](double step) {
          map.data_ptr<double>()[index] += step;
          return (given.pool() * weights).sum().item<double>();
        };
        const double above = after_adding(1e-4);
        numeric.data_ptr<double>()[index] = (above - after_adding(-1e-4)) / 1e-4;
      }
      EXPECT_LT(distance({{"map", map.grad()}}, {{"map", numeric}}), 1e-8);
    }
  }
}

TEST(RoiAlign, WidensHalfPrecisionAndRefusesAMissingLevel) {
  PoolingCase given;
  for (at::Tensor& map : given.maps) map = map.to(at::kHalf);
  EXPECT_EQ(given.pool().scalar_type(), at::kFloat);
  given.levels += 1;
  EXPECT_FAILS(c10::Error, given.pool(), "no map for");
}

TEST(Selection, TiesGoToTheLowerIndexWhateverTheSign) {
  at::manual_seed(0);
  const at::Tensor scores = (at::randn({3, 2000}) * 3).round() / 4;
  for (const int64_t count : {1, 400, 1500, 9999}) {
    for (const at::Tensor& signed_scores : {scores, -scores.abs()}) {
      EXPECT_TRUE(best_indices(signed_scores, count).equal(signed_scores.argsort(true, 1, true).slice(1, 0, count)))
          << count;
    }
  }
}

TEST(Threads, ShareOutEveryIndexOnceAndUseLibTorchsThreads) {
  const int before = at::get_num_threads();
  at::set_num_threads(3);
  std::vector<std::thread::id> owners(10);
  on_torch_threads(10, [&](int64_t begin, int64_t end) {
    std::fill(owners.begin() + begin, owners.begin() + end, std::this_thread::get_id());
  });
  const int threads = at::get_num_threads();
  at::set_num_threads(before);
  EXPECT_EQ(std::ranges::count(owners, std::thread::id()), 0);
  EXPECT_EQ(std::ssize(std::set(owners.begin(), owners.end())), threads);
}

TEST(BatchNorm, PaddedSamplesEnterNoStatistic) {
  at::manual_seed(0);
  const at::Tensor input = at::randn({6, 4, 3, 3}) * 2 + 5;
  BatchNorm padded(4);
  BatchNorm plain(4);
  const at::Tensor output = padded.forward_valid(input, at::arange(6) < 4);
  EXPECT_LT(distance({{"output", output.slice(0, 0, 4)}}, {{"output", plain.forward(input.slice(0, 0, 4))}}), 1e-5);
  EXPECT_TRUE(padded.forward_valid(input, at::zeros({6}, at::kBool)).isfinite().all().item<bool>());
  EXPECT_LT(distance(weights_of(padded), weights_of(plain)), 1e-6);
}

}  // namespace

}  // namespace fovea::test

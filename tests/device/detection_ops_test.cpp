// The simple GPU kernels, which are the twins of the fused NMS and RoIAlign, against the CPU.

#include <fovea/core/fused/trial.h>
#include <fovea/core/ops/nms.h>
#include <fovea/core/ops/roi_align.h>
#include <fovea/tests/device/test_device.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

namespace {

TEST(DetectionOps, ABlockOfThreadsKeepsWhatOneThreadKeeps) {
  const at::Device device = gpu().device();
  fused::TrialData data(at::kCPU, at::kFloat, /*is_large=*/false);
  const at::Tensor boxes = data.boxes({2, 400}, 100, 60);
  const at::Tensor scores = data.normal({2, 400}).abs();
  const at::Tensor groups = data.integers(2, {2, 400});
  const at::Tensor expected = nms(boxes, scores, groups, 2, 0.3, 400);
  EXPECT_TRUE(nms(boxes.to(device), scores.to(device), groups.to(device), 2, 0.3, 400).cpu().equal(expected));
  EXPECT_EQ(expected[0][300].item<int64_t>(), -1);
}

TEST(DetectionOps, RoiAlignEqualsTheCpusInBothLayouts) {
  const at::Device tested = gpu().device();
  fused::TrialData data(at::kCPU, at::kFloat, /*is_large=*/false);
  const std::array maps{data.normal({2, 35, 6, 7}), data.normal({2, 35, 3, 4})};
  const at::Tensor rois = data.boxes({12}, 45, 20) - 4.3;
  const at::Tensor gradient = data.normal({12, 35, 3, 3});
  const auto results_on = [&](at::Device device, at::MemoryFormat layout, int64_t image_count = 2) {
    std::vector<at::Tensor> leaves;
    for (const at::Tensor& map : maps)
      leaves.push_back(map.to(device, at::kDouble).contiguous(layout).requires_grad_());
    const at::Tensor places = at::arange(12, device);
    const at::Tensor pooled =
        roi_align(leaves, rois.to(device), places % image_count, places % 3 - 1, {{0.25, 0.125}, 3, 2});
    pooled.backward(gradient.to(device, at::kDouble));
    return TensorMap{{"pooled", pooled}, {"fine", leaves[0].grad()}, {"coarse", leaves[1].grad()}};
  };
  for (const auto layout : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast}) {
    const TensorMap expected = results_on(at::kCPU, layout);
    EXPECT_EQ(expected.at("pooled")[0].abs().sum().item<double>(), 0) << "a padded RoI reads nothing";
    EXPECT_LT(distance(results_on(tested, layout), expected), 1e-14);
  }
  if (tested.is_cuda()) return;  // there a bad index ends the process's use of the GPU
  EXPECT_FAILS(std::out_of_range, results_on(tested, at::MemoryFormat::Contiguous, 8), "no map for");
}

}  // namespace

}  // namespace fovea::test

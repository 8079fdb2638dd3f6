#include <c10/core/CachingDeviceAllocator.h>

#include <fovea/core/train/recorded_step.h>
#include <fovea/tests/device/training.h>

namespace fovea::test {
namespace {

/// The device's recorder, on a device whose memory holds the recordings or a warm-up, but not both.
class CrampedRecorder : public DeviceRecorder {
 public:
  void warm_up(const Work& work) override {
    EXPECT_TRUE(has_room_to_warm_up());
    inner_->warm_up(work);
  }
  Work record(const Work& work) override {
    ++recordings;
    return [replay = inner_->record(work), held = memory_] { replay(); };
  }
  bool has_room_to_warm_up() const override { return memory_.use_count() == 1; }
  void release_memory() override { inner_->release_memory(); }

  int recordings = 0;

 private:
  std::unique_ptr<DeviceRecorder> inner_ = gpu().make_recorder();
  std::shared_ptr<int> memory_ = std::make_shared<int>();
};

TEST(RecordedStep, DiscardsItsRecordingsWhereANewShapeHasNoRoomBesideThem) {
  const at::Tensor total = at::zeros({}, gpu().device());
  int host_calls = 0;
  RecordedStep step(std::make_unique<CrampedRecorder>(), [&](const Batch& batch) {
    ++host_calls;
    total.add_(batch.images.sum());
  });
  for (const int64_t size : {1, 10, 1}) {
    for (int repeat = 0; repeat < 6; ++repeat) step.run({at::ones({size}, gpu().device())});
  }
  EXPECT_EQ(total.item<float>(), 6 * 12);
  EXPECT_EQ(host_calls, RecordedStep::warm_up_calls + 1 + 1 + RecordedStep::first_pause + 1)
      << "the first shape is recorded again after a pause";
}

TEST(RecordedStep, ALongTailOfShapesCostsFewRecordings) {
  const at::Tensor total = at::zeros({}, gpu().device());
  auto recorder = std::make_unique<CrampedRecorder>();
  const int& recordings = recorder->recordings;
  RecordedStep step(std::move(recorder), [&](const Batch& batch) { total.add_(batch.images.sum()); });
  for (int call = 0; call < 600; ++call) step.run({at::ones({call % 6 == 5 ? call : 1}, gpu().device())});
  EXPECT_EQ(total.item<float>(), 500 + 100 * (5 + 599) / 2);
  EXPECT_TRUE(recordings > 1 && recordings < 10) << recordings;
}

TEST(RecordedStep, ManyShapesShareOneInputAndTheLargestIsRecordedFirst) {
  const at::Tensor total = at::zeros({}, gpu().device());
  std::vector<int64_t> sizes;
  std::vector<const void*> inputs;
  RecordedStep step(gpu().make_recorder(), [&](const Batch& batch) {
    sizes.push_back(batch.images.numel());
    inputs.push_back(batch.images.data_ptr());
    total.add_(batch.images.sum());
  });
  for (const int64_t size : {2, 2, 2, 2, 9, 9, 2, 5, 5, 9, 2, 5})
    step.run({at::full({size}, size, at::device(gpu().device()).dtype(at::kFloat))});
  EXPECT_EQ(total.item<float>(), 6 * 4 + 3 * 81 + 3 * 25);
  EXPECT_EQ(sizes, (std::vector<int64_t>{2, 2, 2, 2, 9, 9, 2, 5, 5}));
  EXPECT_TRUE(inputs.at(5) == inputs.at(6) && inputs.at(5) == inputs.at(8));
}

TEST(RecordedStep, NeedsTheMemoryOfOneStepOnARealGpu) {
  if (!gpu().device().is_cuda()) GTEST_SKIP() << "it needs CUDA's allocator";
  constexpr int64_t step_bytes = 1 << 30;
  c10::DeviceAllocator& allocator = *c10::getDeviceAllocator(at::kCUDA);
  const at::Tensor total = at::zeros({}, gpu().device());
  allocator.emptyCache();
  allocator.resetPeakStats(0);
  const int64_t before = allocator.getDeviceStats(0).reserved_bytes[0].current;
  RecordedStep step(gpu().make_recorder(),
                    [&](const Batch& batch) { total.add_(batch.images.repeat(step_bytes / 4).sum()); });
  for (int repeat = 0; repeat < 6; ++repeat) step.run({at::ones({1}, gpu().device())});
  EXPECT_LT(allocator.getDeviceStats(0).reserved_bytes[0].peak - before, step_bytes * 3 / 2);
}

TEST(RecordedStep, AnyExceptionClosesTheCaptureOnARealGpu) {
  if (!gpu().device().is_cuda()) GTEST_SKIP() << "it needs CUDA graphs";
  const at::Tensor total = at::zeros({}, gpu().device());
  const auto recorder = gpu().make_recorder();
  const auto fail = [&] {
    total.add_(1);
    throw std::runtime_error("planted");
  };
  EXPECT_FAILS(RunError, recorder->record(fail), "cannot be recorded as a CUDA graph: planted");
  recorder->warm_up([&] { total.add_(2); });
  EXPECT_EQ(total.item<float>(), 2);
}

}  // namespace
}  // namespace fovea::test

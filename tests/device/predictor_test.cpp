#include <future>
#include <thread>

#include <fovea/core/device/precision.h>
#include <fovea/core/model/predictor.h>
#include <fovea/tests/device/test_device.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

bool has_tf32() {
  return at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV) ==
         at::Float32Precision::TF32;
}

/// It stays inside `predict` until it is released.
struct HeldModel : Model {
  HeldModel() {
    register_parameter("weight", at::zeros({1}, gpu().device()));
    eval();
  }

  NamedTensors losses(const Batch&) override { return {}; }
  NamedTensors predict(const at::Tensor&) override {
    entered.set_value();
    released.get_future().wait();
    ended_with_tf32 = has_tf32();
    return {};
  }

  std::promise<void> entered;
  std::promise<void> released;
  bool ended_with_tf32 = true;
};

TEST(Predictors, OverlapOnGpusAndKeepTf32OffUntilTheLastEnds) {
  const GpuSettingsScope of_training(/*tf32=*/true, /*cudnn_autotune=*/false);
  const std::array models{std::make_shared<HeldModel>(), std::make_shared<HeldModel>()};
  std::vector<std::thread> threads;
  for (const auto& model : models) {
    std::future<void> entered = model->entered.get_future();
    threads.emplace_back([model] { ModelPredictor(model).predict(at::zeros({1, 3, 2, 2})); });
    EXPECT_TRUE(entered.wait_for(std::chrono::seconds(60)) == std::future_status::ready);
  }
  for (size_t index = 0; index < models.size(); ++index) {
    models[index]->released.set_value();
    threads[index].join();
    EXPECT_FALSE(models[index]->ended_with_tf32);
  }
  EXPECT_TRUE(has_tf32());
}

}  // namespace
}  // namespace fovea::test

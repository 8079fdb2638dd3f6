#include <future>
#include <thread>

#include <fovea/core/base/json.h>
#include <fovea/core/device/precision.h>
#include <fovea/core/model/device_predictor.h>
#include <fovea/core/model/predictor.h>
#include <fovea/models/networks.h>
#include <fovea/models/segformer/network.h>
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

TEST(Predictors, SegmentationDecodedOnTheDeviceHasTheHostsConfusionMatrix) {
  for (const ResizeRule rule : {ResizeRule::stretch, ResizeRule::tiles}) {
    for (const auto output : {SegmentationOutput::scores, SegmentationOutput::class_ids}) {
      const auto network = std::dynamic_pointer_cast<SegFormerNetwork>(small_network("segformer"));
      network->segformer.output = output;
      const std::shared_ptr<Model> model = make_initial_model(*network, three_classes(), 0);
      place_weights(*model, gpu().device(), at::MemoryFormat::ChannelsLast);
      // Photos of 75 x 101, which are stretched to the input or else cut into tiles.
      Random random(Stream::synthetic, {});
      const at::Tensor stretched = network->example_batch(2, three_classes(), random).images;
      const auto input_size = std::exchange(network->options.input_size, {75, 101});
      Batch batch = network->example_batch(2, three_classes(), random);
      network->options.input_size = input_size;
      network->options.resize = rule;
      if (rule == ResizeRule::stretch) {
        batch.images = stretched;
        for (ImageInfo& image : batch.info) std::tie(image.scale_y, image.scale_x) = std::pair(64.0 / 75, 64.0 / 101);
      }
      const auto metrics_of = [&](Predictor&& predictor) {
        const auto evaluator = network->make_evaluator(three_classes());
        evaluator->add(network->make_decoder(three_classes())->run(predictor, batch), batch);
        return evaluator->report();
      };
      const Metrics on_host = metrics_of(ModelPredictor(model));
      const Metrics on_device = metrics_of(DevicePredictor(model));
      EXPECT_GT(on_host.value("miou"), 0);
      // A real GPU rounds its resizing otherwise than the host, which can turn a tie.
      EXPECT_NEAR(on_device.value("miou"), on_host.value("miou"), gpu().rerun_tolerance());
      if (!gpu().device().is_cuda()) {
        EXPECT_EQ(to_json(on_device.details), to_json(on_host.details));
      }
    }
  }
}

TEST(Predictors, AProgramsOverrideStillSeesEveryPrediction) {
  struct Counting : ModelPredictor {
    using ModelPredictor::ModelPredictor;
    NamedTensors predict(const at::Tensor& images) override {
      ++calls;
      return ModelPredictor::predict(images);
    }
    int calls = 0;
  };
  const auto network = small_network("segformer");
  Counting predictor(network->make_model(three_classes()));
  Random random(Stream::synthetic, {});
  network->make_decoder(three_classes())->run(predictor, network->example_batch(1, three_classes(), random));
  EXPECT_EQ(predictor.calls, 1);
}

}  // namespace
}  // namespace fovea::test

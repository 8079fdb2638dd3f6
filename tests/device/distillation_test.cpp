#include <fovea/models/distillation/distiller.h>
#include <fovea/models/networks.h>
#include <fovea/tests/device/training.h>

namespace fovea::test {
namespace {

class DistilledOnDevice : public testing::TestWithParam<std::string> {};

TEST_P(DistilledOnDevice, AStepWithUnlabelledImagesNeverWaits) {
  TrainOptions options = small_network(GetParam())->train_defaults();
  options.precision = Precision::fp16;
  options.loss_scale.initial = 256;
  Training training(GetParam(), options, gpu().device());
  const std::shared_ptr<Model> teacher = make_initial_model(*training.network, three_classes(), 1);
  teacher->eval();
  place_weights(*teacher, gpu().device(), at::MemoryFormat::ChannelsLast);
  const auto described = [&](const std::shared_ptr<Model>& model) {
    return DistilledModel{.model = model,
                          .input = training.network->options.input_format(),
                          .classes = three_classes(),
                          .task = training.network->task()};
  };
  const Distiller distiller(described(training.model), described(teacher), {.features = 1, .input_size = {{48, 80}}});
  training.step.set_objective(std::bind_front(&Distiller::losses, distiller));
  const auto run_step = [&](int64_t index) {
    Batch batch = training.batch(index);
    batch.unlabeled_images = training.batch(index + 9, 3).images;
    training.run(index, batch);
  };
  run_step(0);
  EXPECT_EQ(gpu().count_waits([&] { run_step(1); }), 0);
  const NamedValue last = training.step.take_losses().back();
  EXPECT_EQ(last.name, "distill_features");
  EXPECT_GT(last.value, 0);
  EXPECT_LT(last.value, 1);
}

INSTANTIATE_TEST_SUITE_P(Networks, DistilledOnDevice, testing::ValuesIn(networks().names()),
                         [](const auto& entry) { return entry.param; });

}  // namespace
}  // namespace fovea::test

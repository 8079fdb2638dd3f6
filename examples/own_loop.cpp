// Your own loop around Fovea's loader, network and losses, with LibTorch's optimiser: own_loop SPEC [KEY=VALUE...]
#include <iostream>

#include <torch/optim/adamw.h>

#include <fovea/fovea.h>

int main(int argc, char** argv) try {
  if (argc < 2) throw fovea::InputError("a spec is needed");
  const fovea::Spec spec = fovea::read_spec(argv[1], {argv + 2, argv + argc});
  const fovea::TrainingData data = fovea::open_training_data(spec);
  std::optional<fovea::Pretrained> start;
  if (const auto& source = spec.network->options.pretrained) start = fovea::load_pretrained(*source);
  const auto model = fovea::make_initial_model(*spec.network, data.classes, spec.seed, start ? &*start : nullptr);
  fovea::place_weights(*model, at::kCPU, at::MemoryFormat::ChannelsLast);

  const int64_t batch_size = spec.train.batch_size;
  fovea::Loader loader(
      data.train, spec.task->training_pipeline(spec.network->options.input_format()),
      fovea::shuffled_plan(data.train->size(), batch_size, /*batches_per_step=*/1, {}, spec.seed, /*first_step=*/0),
      {.workers = 2, .seed = spec.seed});
  torch::optim::AdamW optimizer(model->parameters(), spec.train.optimizer.lr.value_or(1e-3));

  const int64_t steps = fovea::steps_per_epoch(data.train->size(), batch_size);
  for (int64_t epoch = 1; epoch <= spec.train.epochs.value_or(10); ++epoch) {
    double sum = 0;
    for (int64_t step = 0; step < steps; ++step) {
      at::Tensor loss = at::zeros({});
      for (const auto& term : model->losses(loader.next().value())) loss = loss + term.tensor;
      optimizer.zero_grad();
      loss.backward();
      optimizer.step();
      sum += loss.item<double>();
    }
    std::cout << "epoch " << epoch << " loss " << sum / static_cast<double>(steps) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}

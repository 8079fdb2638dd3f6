// Times each network's training step on batches that are already in memory, and prints a table row for each way.
#include <algorithm>
#include <iostream>

#include <fovea/core/base/host.h>
#include <fovea/core/train/train_step.h>
#include <fovea/models/networks.h>

namespace fovea {
namespace {

/// The median of five timings.
double images_per_second(Network& network, const TrainOptions& options, at::Device device) {
  const ClassTable classes({"a", "b", "c", "d", "e"});
  const auto model = make_initial_model(network, classes, 0);
  Communicator alone;
  const GpuSettingsScope settings(options.tf32, options.cudnn_autotune);
  TrainStep step(*model, options, device, alone, 0);
  Random random(Stream::synthetic, {});
  const Batch batch = pinned(network.example_batch(options.batch_size, classes, random), device);

  const int64_t steps = device.is_cpu() ? 1 : 30;
  std::vector<double> rates;
  for (int round = 0; round < 6; ++round) {
    const Stopwatch stopwatch;
    for (int64_t index = 0; index < steps; ++index) step.run([&] { return Batch(batch); }, index, 1);
    step.take_losses();  // waits for the device
    if (round > 0) rates.push_back(static_cast<double>(steps * options.batch_size) / stopwatch.seconds());
  }
  std::ranges::sort(rates);
  return rates[rates.size() / 2];
}

/// Returns whether it ran.
bool print_row(Network& network, const TrainOptions& options, at::Device device) {
  std::cout << fmt::format("| step: {}, {}, {}x{}, batch {}, {}, {}{} | ", network.options.type,
                           network.options.backbone, network.options.input_size[0], network.options.input_size[1],
                           options.batch_size, name_of(options.precision), options.channels_last ? "NHWC" : "NCHW",
                           options.cuda_graph ? ", CUDA graph" : "");
  try {
    std::cout << fmt::format("{:.1f} img/s |\n", images_per_second(network, options, device)) << std::flush;
    return true;
  } catch (const std::exception& error) {
    std::cout << "FAILED: " << split(message_of(error), '\n')[0] << " |\n";
    return false;
  }
}

bool print_rows() {
  const ChosenDevice chosen = choose_device(DeviceChoice::automatic);
  std::cout << fmt::format("| device | {} |\n", chosen.description);
  bool all_ran = true;
  for (const std::string& type : networks().names()) {
    const auto network = networks().make(type);
    TrainOptions options = network->train_defaults();
    options.precision = Precision::fp32;
    for (const bool channels_last : {!options.channels_last, options.channels_last}) {
      options.channels_last = channels_last;
      all_ran &= print_row(*network, options, chosen.device);
    }
    if (chosen.device.is_cpu()) continue;
    for (const Precision precision : {Precision::fp16, choose_precision(Precision::automatic, chosen)}) {
      for (const bool graph : {false, true}) {
        options.precision = precision;
        options.cuda_graph = graph;
        all_ran &= print_row(*network, options, chosen.device);
      }
    }
  }
  return all_ran;
}

}  // namespace
}  // namespace fovea

int main() {
  try {
    return fovea::print_rows() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << fovea::describe(error) << '\n';
    return 1;
  }
}

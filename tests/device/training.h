#pragma once

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/fused/fused_kernel.h>
#include <fovea/core/train/train_step.h>
#include <fovea/core/train/uploader.h>
#include <fovea/tests/device/test_device.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

/// How far a run may lie from an eager one. Where sums have no fixed order, a last bit can change what NMS keeps or the
/// sampler draws, so the allowance grows with the distance that `rerun` finds between two eager runs.
inline double allowed_distance(const std::function<double()>& rerun) {
  return gpu().rerun_tolerance() == 0 ? 0 : std::max({gpu().rerun_tolerance(), 3 * rerun(), 3 * rerun()});
}

/// Turns every fused kernel on, unchecked. A TrainStep on a real GPU still makes its own choice.
struct AllKernels {
  AllKernels() {
    for (const auto& entry : fused::all_kernels()) names.insert(entry.first);
  }

  KernelSet names;
  ExecutionScope scope{{.fused_kernels = &names}};
};

/// A small network in training, on batches that depend on the step alone.
struct Training {
  Training(const std::string& type, const TrainOptions& options, at::Device device,
           std::shared_ptr<Model> replacement = nullptr, Communicator* ranks = nullptr)
      : network(small_network(type)),
        model(replacement ? std::move(replacement) : make_initial_model(*network, three_classes(), 0)),
        step(*model, options, device, ranks != nullptr ? *ranks : alone, 0,
             options.cuda_graph ? gpu().make_recorder() : nullptr) {}

  Batch batch(int64_t index, int64_t size = 4) const {
    Random random(Stream::synthetic, {index});
    return network->example_batch(size, three_classes(), random);
  }

  void run(int64_t index, const Batch& on_host) {
    step.run([&] { return pinned(on_host, step.device()); }, index, 1.0 / static_cast<double>(1 + index),
             /*ends_epoch=*/index % 2 == 1);
  }

  void run_steps(int64_t first, int64_t end) {
    for (int64_t index = first; index < end; ++index) run(index, batch(index));
  }

  double take_loss() {
    double sum = 0;
    for (const NamedValue& term : step.take_losses()) sum += term.value;
    return sum;
  }

  /// All weights as one vector, since a tensor whose true gradient is zero has no meaningful distance of its own.
  TensorMap flat_weights() const {
    std::vector<at::Tensor> parts;
    for (const auto& entry : weights_of(*model)) parts.push_back(entry.second.detach().cpu().flatten());
    return {{"all", at::cat(parts)}};
  }

  Communicator alone;
  std::shared_ptr<Network> network;
  std::shared_ptr<Model> model;
  TrainStep step;
};

}  // namespace fovea::test

#include <c10/core/CachingDeviceAllocator.h>

#include <fovea/core/base/host.h>
#include <fovea/core/train/train_step.h>
#include <fovea/tests/gpu_kit/kernel_profile.h>
#include <fovea/tests/gpu_kit/speed.h>
#include <fovea/tools/run/model_file.h>
#include <fovea/tools/workflows/train.h>

namespace fovea::test {
namespace {

/// Counts images from the end of the first window of steps, which tunes the kernels and empties the loader's queue.
class Meter : public Observer {
 public:
  Meter(at::Device device, double seconds) : device_(device), seconds_(seconds) {}

  /// The device must have finished them.
  void end_window(int64_t images) {
    if (clock_) {
      images_ += images;
      elapsed_ = clock_->seconds();
      return;
    }
    if (device_.is_cuda()) c10::getDeviceAllocator(at::kCUDA)->resetPeakStats(device_.index());
    clock_.emplace();
  }

  void on_steps(const StepReport& report) override { end_window(report.steps * report.progress.images_per_step); }
  void on_validation(const Progress&, const Metrics&) override {}

  bool is_done() const { return elapsed_ >= seconds_; }

  Tree figures() const {
    Tree figures = Tree::map({{"images_per_second", static_cast<double>(images_) / elapsed_}});
    if (!device_.is_cuda()) return figures;
    const int64_t peak = c10::getDeviceAllocator(at::kCUDA)->getDeviceStats(device_.index()).allocated_bytes[0].peak;
    figures.add("peak_gb", static_cast<double>(peak) / 1e9);
    return figures;
  }

 private:
  at::Device device_;
  double seconds_;
  std::optional<Stopwatch> clock_;
  int64_t images_ = 0;
  double elapsed_ = 0;
};

Tree time_from_files(const Spec& spec, const TrainingData& data, Job job, double seconds) {
  Meter meter(job.device.device, seconds);
  job.stop_requested = [&] { return meter.is_done(); };
  train(spec, job, {data, {&meter}});
  return meter.figures();
}

Batch first_batch(const Spec& spec, const TrainingData& data) {
  const Pipeline pipeline = spec.task->training_pipeline(spec.network->options.input_format());
  return Loader(data.train, pipeline, sequential_plan(data.train->size(), spec.train.batch_size), {.workers = 0})
      .next()
      .value();
}

}  // namespace

void measure_speed(const Spec& spec, double seconds, const std::function<void(const Tree&)>& report) {
  const Job job = Job::start(spec);
  const at::Device device = job.device.device;
  const TrainingData data = open_training_data(spec);
  report(Tree::map({{"files", time_from_files(spec, data, job, seconds)}}));

  const LoadedModel trained = load_model(best_checkpoint(spec), device);
  const GpuSettingsScope settings(spec.train.tf32, spec.train.cudnn_autotune);
  TrainStep step(*trained.model, spec.train, device, *job.ranks, spec.seed);
  const Batch resident = first_batch(spec, data).map([&](const at::Tensor& tensor) { return tensor.to(device); });
  const auto run_steps = [&](int64_t count) {
    for (int64_t index = 0; index < count; ++index) step.run([&] { return Batch(resident); }, index, 1);
    step.take_losses();  // waits for the device
  };
  const int64_t window = spec.train.log_every.value();
  Meter meter(device, seconds);
  while (!meter.is_done()) {
    run_steps(window);
    meter.end_window(window * spec.train.batch_size);
  }
  report(Tree::map({{"resident", meter.figures()}}));
  report(Tree::map({{"kernels", costliest_kernels(device, 10, [&] { run_steps(1); })}}));
}

}  // namespace fovea::test

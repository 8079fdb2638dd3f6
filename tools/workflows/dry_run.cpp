#include <unistd.h>

#include <fovea/core/base/host.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/memory.h>
#include <fovea/core/base/text.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/train/checkpoint_store.h>
#include <fovea/core/train/recorded_step.h>
#include <fovea/tools/run/scoring.h>
#include <fovea/tools/run/splits.h>
#include <fovea/tools/run/teaching.h>
#include <fovea/tools/workflows/dry_run.h>
#include <fovea/tools/workflows/evaluate.h>
#include <fovea/tools/workflows/export.h>
#include <fovea/tools/workflows/train.h>

namespace fovea {

namespace {

/// The last ones of a dry run. Those before them tune kernels, take their memory and record a graph.
constexpr int64_t timed_steps = 2;

bool has_something_to_score(const Sample& sample, bool needs_shape) {
  if (!sample.mask.empty()) return cv::countNonZero(sample.mask != ignored_pixel) > 0;
  return !sample.info.truth || std::ranges::any_of(sample.objects, [&](const Object& object) {
    return object.role == Object::Role::wanted && (object.shape || !needs_shape);
  });
}

/// One batch's worth, from the first sample that has something to score.
class FirstSamples : public Dataset {
 public:
  FirstSamples(std::shared_ptr<const Dataset> whole, size_t count, bool needs_shape)
      : whole_(std::move(whole)), count_(std::min(count, whole_->size())) {
    while (first_ < whole_->size() && !has_something_to_score(whole_->get(first_), needs_shape)) ++first_;
  }
  size_t size() const override { return count_; }
  Sample get(size_t index) const override { return whole_->get((first_ + index) % whole_->size()); }

 private:
  std::shared_ptr<const Dataset> whole_;
  size_t count_;
  size_t first_ = 0;
};

struct Timings : Observer {
  void on_steps(const StepReport& report) override {
    if (report.progress.step > report.total_steps - timed_steps) step_seconds += report.seconds / timed_steps;
    since_event = {};
  }
  void on_validation(const Progress&, const Metrics&) override { since_event = {}; }

  double step_seconds = 0;
  Stopwatch since_event;
};

/// The run has validated this batch once, and so has tuned the kernels for it.
double seconds_to_validate_again(const Path& checkpoint, const TrainingData& data, const Spec& spec, const Job& job) {
  const c10::DeviceGuard on_device(job.device.device);
  const GpuSettingsScope as_in_training(spec.train.tf32, spec.train.cudnn_autotune);
  const LoadedModel model = load_model(checkpoint, job.device.device, {}, spec.key);
  return score(*model.predictor, *model.network, data.classes, data.val, spec, job).value().seconds;
}

/// The estimate of space is only a warning, since space may be freed in time.
void check_results_folder(const Path& results_dir, int64_t needed_bytes) {
  Path existing = std::filesystem::absolute(results_dir);
  for (std::error_code ignored; !exists(existing, ignored);) existing = existing.parent_path();
  if (!is_directory(existing) || access(existing.c_str(), W_OK | X_OK) != 0)
    throw InputError(
        fmt::format("results_dir is {}, but {} cannot be written to", results_dir.string(), existing.string()),
        "choose another folder with -r");
  const auto available = static_cast<double>(std::filesystem::space(existing).available);
  if (available < static_cast<double>(needed_bytes))
    log::warn("{} has {} free, and the checkpoints need {}", existing.string(), format_bytes(available),
              format_bytes(static_cast<double>(needed_bytes)));
}

}  // namespace

int64_t rehearsed_steps(const TrainOptions& options) {
  const int64_t untimed_steps = options.cuda_graph ? RecordedStep::warm_up_calls + 1 : 1;
  return untimed_steps + timed_steps;
}

std::string DryRunReport::describe() const {
  const MemoryLimit limit = memory_limit();
  std::string text = fmt::format(
      "The dry run trained, saved and exported.\npeak memory        {} a process; {} allows {}\n",
      format_bytes(static_cast<double>(peak_bytes)), limit.owner, format_bytes(static_cast<double>(limit.bytes)));
  if (peak_gpu_bytes > 0)
    text += fmt::format("peak GPU memory    {}\n", format_bytes(static_cast<double>(peak_gpu_bytes)));
  return text +
         fmt::format("checkpoints        {}\nexpected duration  {}, for {} of {:.2f} s with validation and saving\n",
                     format_bytes(static_cast<double>(checkpoint_bytes)), format_duration(expected_seconds),
                     counted(total_steps, "step"), step_seconds);
}

DryRunReport dry_run(const Spec& spec, const Job& job, const Path& scratch) {
  check_results_folder(spec.results_dir, 0);
  require_teacher_of_another_run(spec);
  TrainingData data = open_training_data(spec);
  const size_t validation_images = data.val ? data.val->size() : 0;
  if (data.val)
    data.val = std::make_shared<FirstSamples>(
        data.val, spec.network->options.input_format().batch_size_for(spec.train.batch_size),
        spec.network->task() == "instances");

  Spec brief = spec.clone();
  brief.results_dir = scratch;
  brief.train.epochs.reset();
  brief.train.steps = rehearsed_steps(spec.train);
  brief.train.log_every = 1;
  brief.train.validate_every = brief.train.checkpoint_every = static_cast<double>(*brief.train.steps);
  brief.train.best_metric.reset();  // one batch may leave it undefined
  best_metric_of(spec, data.classes);
  Timings timings;
  const TrainResult rehearsed = detail::train_on_first_batch(brief, job, {.data = data, .observers = {&timings}});
  const Path& best = rehearsed.best_checkpoint;
  const double saving_seconds = timings.since_event.seconds();

  const TrainOptions& options = spec.train;
  const int64_t per_epoch =
      std::max<int64_t>(rehearsed.progress.steps_per_epoch * rehearsed.progress.ranks / options.num_gpus, 1);
  DryRunReport report{
      .total_steps = options.total_steps(per_epoch),
      .step_seconds = timings.step_seconds,
      .peak_bytes = peak_memory(),
      .peak_gpu_bytes = job.device.device.is_cuda() ? cuda::runtime().peak_memory(job.device.device) : 0};
  const double validation_seconds = data.val ? seconds_to_validate_again(best, data, brief, job) : 0;
  const double epochs = static_cast<double>(report.total_steps) / static_cast<double>(per_epoch);
  const double batches =
      data.val ? static_cast<double>(validation_images) / static_cast<double>(data.val->size() * options.num_gpus) : 0;
  report.expected_seconds = static_cast<double>(report.total_steps) * timings.step_seconds +
                            std::ceil(epochs / options.validate_every) * batches * validation_seconds +
                            std::ceil(epochs / options.checkpoint_every) * saving_seconds;
  // One more is being written while the others are kept.
  report.checkpoint_bytes = static_cast<int64_t>(
      file_size(best) + (options.keep_checkpoints + 1) * file_size(CheckpointStore(best.parent_path()).last_path()));
  check_results_folder(spec.results_dir, report.checkpoint_bytes);
  export_model(load_model(best, at::kCPU, {}, spec.key), scratch / "model.onnx", &brief, {.key = spec.key});
  return report;
}

}  // namespace fovea

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <fovea/core/distributed/communicator.h>
#include <fovea/core/metrics/evaluator.h>
#include <fovea/core/model/model.h>
#include <fovea/core/train/train_options.h>

namespace fovea {

namespace fused {
struct KernelChoice;
}

class DeviceRecorder;
class FakeQuantizer;
class MovingAverage;
class RecordedStep;
class Uploader;

/// One optimiser step, from the upload to the moving average. `run` never waits for the device.
class TrainStep {
 public:
  /// Moves `model` to `device` and gives every rank the first one's weights. `model` and `ranks` must outlive this.
  /// An automatic `options.precision` is fp32 here; `choose_precision` gives the one for a device.
  TrainStep(Model& model, const TrainOptions& options, at::Device device, Communicator& ranks, int64_t seed);
  /// For Fovea's tests: with `options.cuda_graph`, `recorder` replaces CUDA's.
  TrainStep(Model& model, const TrainOptions& options, at::Device device, Communicator& ranks, int64_t seed,
            std::unique_ptr<DeviceRecorder> recorder);
  ~TrainStep();
  TrainStep(const TrainStep&) = delete;
  TrainStep& operator=(const TrainStep&) = delete;

  /// Runs a forward pass of the model in the way that the step needs it, which with `options.qat` is rounded.
  using ModelPass = std::function<void(const std::function<void()>&)>;
  using Objective = std::function<NamedTensors(const Batch&, const ModelPass&)>;
  /// The steps minimise these terms in place of the model's `losses`. Call it before the first one.
  void set_objective(Objective objective) { objective_ = std::move(objective); }

  /// Settles which fused kernels the steps use, and returns their names where the device has any. A resumed run gives
  /// the earlier answer as `kept`. It is a collective, and waits; the first step calls it if nothing has.
  std::optional<std::vector<std::string>> choose_kernels(const std::optional<std::vector<std::string>>& kept = {});

  /// Takes `options.accumulate` batches, on the CPU, from `next_batch`. `step` counts from 0 and seeds the model's
  /// randomness; `rate_factor` multiplies the learning rate. It ends with the model's `after_step`.
  void run(const std::function<Batch()>& next_batch, int64_t step, double rate_factor, bool ends_epoch = false);

  /// Each loss term's mean over all ranks and the steps since the last call. It is a collective, and waits.
  std::vector<NamedValue> take_losses();

  struct BadBatch {
    int64_t index = 0;  ///< among the batches that the last `take_losses` averaged
    NamedValue term;
  };
  /// The first of this rank's batches that had a loss term that is not finite. It waits.
  std::optional<BadBatch> first_bad_batch() const;

  /// Under fp16 only. It waits.
  std::optional<double> loss_scale() const;

  /// Runs `work` with the weights to predict with in the model: the first rank's, and averaged if there is an average.
  void with_inference_weights(const std::function<void()>& work);

  /// The live tensors of optimiser, scaler and moving average.
  TensorMap state() const;
  /// A scaler or an average that `saved` lacks starts afresh.
  void load(const TensorMap& weights, const TensorMap& saved, const std::string& origin);

  bool has_replayed_a_graph() const;
  const TrainOptions& options() const { return options_; }
  Model& model() const { return model_; }
  Communicator& ranks() const { return ranks_; }
  at::Device device() const { return device_; }

 private:
  NamedTensors forward(const Batch& batch);
  NamedTensors forward_with_kernels(const Batch& batch);
  void backward(const Batch& batch, bool reduces);
  void update();
  void run_recorded(const std::function<Batch()>& next_batch);
  void add_to_sums(const NamedTensors& losses, const at::Tensor& values);

  Model& model_;
  TrainOptions options_;
  at::Device device_;
  Communicator& ranks_;
  int64_t seed_;
  std::unique_ptr<Uploader> uploader_;
  Optimizer optimizer_;
  std::optional<LossScaler> scaler_;
  std::unique_ptr<MovingAverage> average_;
  std::unique_ptr<FakeQuantizer> quantizer_;
  std::unique_ptr<GradientReducer> reducer_;
  std::unique_ptr<RecordedStep> recorded_;
  std::unique_ptr<fused::KernelChoice> kernels_;
  std::vector<at::Tensor> product_weights_;
  Objective objective_;

  std::vector<std::string> loss_names_;
  at::Tensor loss_sums_;  ///< [terms], on the device
  int64_t summed_batches_ = 0;
  /// Each is [1 + terms], on the device: the count of batches before the first bad one, then that one's terms.
  at::Tensor until_bad_;
  at::Tensor taken_until_bad_;
};

}  // namespace fovea

#pragma once

#include <torch/nn/module.h>

#include <fovea/core/distributed/communicator.h>
#include <fovea/core/model/batch.h>
#include <fovea/core/model/box_targets.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/model/weight_layout.h>

namespace fovea {

/// A network as the trainer and the exporter see it. Both functions take RGB in 0..255 and normalise it themselves.
class Model : public torch::nn::Module {
 public:
  /// Named scalars whose sum is minimised. It must not wait for the device: no `item()`, `nonzero` or boolean index.
  virtual NamedTensors losses(const Batch& batch) = 0;

  /// `images` is [batch, 3, height, width], uint8 or floating. The outputs' shapes must not depend on its values.
  virtual NamedTensors predict(const at::Tensor& images) = 0;

  /// Called on every rank after each optimiser step, for state that follows the training, such as adaptive loss
  /// weights. Like `losses`, it must not wait for the device.
  virtual void after_step(Communicator& /*ranks*/, bool /*ends_epoch*/) {}

  /// For inputs of this size. `check` asks a detector that is on the CPU and in evaluation mode.
  virtual std::optional<BoxReach> box_reach(int64_t /*height*/, int64_t /*width*/) { return std::nullopt; }

  /// How other libraries name this network's weights, and which of them have a row per class.
  virtual WeightLayout weight_layout() const { return {}; }
};

/// The module's parameters and buffers themselves, not copies.
TensorMap weights_of(const torch::nn::Module& module);
TensorMap trainable_parameters(const torch::nn::Module& module);

/// Copies a checkpoint's weights into `model`, but for those that follow from its spec. Throws InputError, naming
/// `origin`, where they are not exactly the model's.
void load_weights(const TensorMap& stored, Model& model, const std::string& origin);

/// Moves the weights to `device` and gives the four-dimensional ones `format`.
void place_weights(torch::nn::Module& module, at::Device device, at::MemoryFormat format);

/// Evaluation mode without gradients, until the end of the scope. A module that is in that mode already is not written
/// to, so threads may share it.
class EvaluationScope {
 public:
  explicit EvaluationScope(torch::nn::Module& module) : module_(module), was_training_(module.is_training()) {
    if (was_training_) module_.eval();
  }
  ~EvaluationScope() {
    if (was_training_) module_.train();
  }
  EvaluationScope(const EvaluationScope&) = delete;
  EvaluationScope& operator=(const EvaluationScope&) = delete;

 private:
  torch::nn::Module& module_;
  bool was_training_;
  at::NoGradGuard no_grad_;
};

}  // namespace fovea

#pragma once

#include <functional>
#include <memory>

#include <fovea/core/model/model.h>

namespace fovea {

/// Runs a network's `predict`, whether from a checkpoint or from an ONNX file.
class Predictor {
 public:
  virtual ~Predictor() = default;
  /// `images` is [batch, 3, height, width], RGB in 0..255, on the CPU. So are the outputs.
  virtual NamedTensors predict(const at::Tensor& images) = 0;
  /// The same, but the outputs may stay on a GPU, for a decoder that boils them down there.
  virtual NamedTensors predict_on_device(const at::Tensor& images) { return predict(images); }
};

/// Runs a predictor on some images, the same ones at each call.
using ImageFeed = std::function<void(Predictor&)>;

class FunctionPredictor : public Predictor {
 public:
  explicit FunctionPredictor(std::function<NamedTensors(const at::Tensor&)> function)
      : function_(std::move(function)) {}
  NamedTensors predict(const at::Tensor& images) override { return function_(images); }

 private:
  std::function<NamedTensors(const at::Tensor&)> function_;
};

/// Predicts on the device and in the memory format of the model's weights, in evaluation mode. Threads may share it
/// while the model is in that mode.
class ModelPredictor : public Predictor {
 public:
  explicit ModelPredictor(std::shared_ptr<Model> model);
  NamedTensors predict(const at::Tensor& images) override;

 protected:
  /// On the model's device, and under this thread's autocast. Unless it `allows_tf32`, that is off.
  NamedTensors outputs_for(const at::Tensor& images, bool allows_tf32);
  at::Device model_device() const { return device_; }

 private:
  std::shared_ptr<Model> model_;
  at::Device device_ = at::kCPU;
};

}  // namespace fovea

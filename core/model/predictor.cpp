#include <mutex>

#include <fovea/core/device/precision.h>
#include <fovea/core/model/predictor.h>

namespace fovea {

ModelPredictor::ModelPredictor(std::shared_ptr<Model> model) : model_(std::move(model)) {
  const auto parameters = model_->parameters();
  if (!parameters.empty()) device_ = parameters.front().device();
}

NamedTensors ModelPredictor::predict(const at::Tensor& images) {
  const EvaluationScope evaluating(*model_);
  // Without TF32, so that validation, `evaluate` and the export all score the same function.
  static std::mutex settings_of_the_process;
  std::unique_lock turn(settings_of_the_process, std::defer_lock);
  if (device_.is_cuda()) turn.lock();
  std::optional<GpuSettingsScope> exact;
  if (device_.is_cuda()) exact.emplace(/*tf32=*/false, at::globalContext().benchmarkCuDNN());
  NamedTensors outputs = model_->predict(images.to(device_));
  for (NamedTensor& output : outputs) output.tensor = output.tensor.cpu();
  return outputs;
}

}  // namespace fovea

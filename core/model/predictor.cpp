#include <mutex>

#include <fovea/core/device/precision.h>
#include <fovea/core/model/predictor.h>

namespace fovea {

namespace {

/// TF32 is a switch of the whole process. The first prediction that starts turns it off, and the last that ends puts
/// it back. The lock covers only that count, so predictions overlap.
std::shared_ptr<void> share_of_exact_settings() {
  static std::mutex mutex;
  static std::optional<GpuSettingsScope> settings;
  static int shares = 0;
  const auto give_back = [](void*) {
    const std::scoped_lock lock(mutex);
    if (--shares == 0) settings.reset();
  };
  {
    const std::scoped_lock lock(mutex);
    if (shares++ == 0) settings.emplace(/*tf32=*/false, at::globalContext().benchmarkCuDNN());
  }
  return {nullptr, give_back};
}

}  // namespace

ModelPredictor::ModelPredictor(std::shared_ptr<Model> model) : model_(std::move(model)) {
  const auto parameters = model_->parameters();
  if (!parameters.empty()) device_ = parameters.front().device();
}

NamedTensors ModelPredictor::outputs_for(const at::Tensor& images, bool allows_tf32) {
  const EvaluationScope evaluating(*model_);
  const std::shared_ptr<void> exact = device_.is_cpu() || allows_tf32 ? nullptr : share_of_exact_settings();
  return model_->predict(images.to(device_));
}

// Without TF32, so that validation, `evaluate` and the export all score the same function.
NamedTensors ModelPredictor::predict(const at::Tensor& images) {
  NamedTensors outputs = outputs_for(images, /*allows_tf32=*/false);
  for (NamedTensor& output : outputs) output.tensor = output.tensor.cpu();
  return outputs;
}

}  // namespace fovea

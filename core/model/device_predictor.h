#pragma once

#include <optional>

#include <fovea/core/device/precision.h>
#include <fovea/core/model/predictor.h>

namespace fovea {

/// The predictor of Fovea's own commands, which lets decoders work on the GPU. It is a class apart so that a program's
/// override of `ModelPredictor::predict` is never bypassed.
class DevicePredictor final : public ModelPredictor {
 public:
  /// With `as_in_training`, it predicts in that precision, and leaves TF32 as it is.
  explicit DevicePredictor(std::shared_ptr<Model> model, std::optional<Precision> as_in_training = std::nullopt)
      : ModelPredictor(std::move(model)), precision_(as_in_training) {}

  NamedTensors predict(const at::Tensor& images) override;
  NamedTensors predict_on_device(const at::Tensor& images) override;

 private:
  std::optional<Precision> precision_;
};

}  // namespace fovea

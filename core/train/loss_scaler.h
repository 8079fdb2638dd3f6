#pragma once

#include <fovea/core/model/tensors.h>
#include <fovea/core/spec/options.h>

namespace fovea {

struct LossScaleOptions {
  double initial = 65536;
  double growth = 2;
  double backoff = 0.5;
  int64_t growth_interval = 2000;

  void declare(Fields& fields);
};

/// Dynamic loss scaling for fp16, by the rule of PyTorch's GradScaler. All of it stays on the device.
class LossScaler {
 public:
  LossScaler(const LossScaleOptions& options, at::Device device);

  at::Tensor scaled(const at::Tensor& loss) const { return loss * scale_; }

  /// Divides the scale out of `gradients` and adapts it. Returns a device scalar that is 1 where the step must be
  /// skipped. Ranks agree on that by themselves, since they hold the same averaged gradients.
  at::Tensor unscale_and_update(const std::vector<at::Tensor>& gradients);

  /// Waits for the device.
  double scale() const { return scale_.item<double>(); }
  /// The live tensors.
  TensorMap state() const { return {{"scaler/scale", scale_}, {"scaler/good_steps", good_steps_}}; }

 private:
  LossScaleOptions options_;
  at::Tensor scale_;
  at::Tensor good_steps_;
};

}  // namespace fovea

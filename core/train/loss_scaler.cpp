#include <fovea/core/train/loss_scaler.h>

namespace fovea {

void LossScaleOptions::declare(Fields& fields) {
  fields.add("initial", initial, "The first scale.", between(1, 0x1p100));
  fields.add("growth", growth, "Multiplies the scale after `growth_interval` steps without overflow.", at_least(1));
  fields.add("backoff", backoff, "Multiplies the scale after an overflow, whose step is skipped.",
             {.low = 0, .high = 1, .includes_low = false, .includes_high = false});
  fields.add("growth_interval", growth_interval, "In steps.", at_least(1));
}

LossScaler::LossScaler(const LossScaleOptions& options, at::Device device)
    : options_(options),
      scale_(at::full({}, options.initial, at::device(device).dtype(at::kFloat))),
      good_steps_(at::zeros({}, at::device(device).dtype(at::kInt))) {}

at::Tensor LossScaler::unscale_and_update(const std::vector<at::Tensor>& gradients) {
  at::Tensor overflowed = at::zeros_like(scale_);
  at::_amp_foreach_non_finite_check_and_unscale_(gradients, overflowed,
                                                 scale_.to(at::kDouble).reciprocal().to(at::kFloat));
  at::_amp_update_scale_(scale_, good_steps_, overflowed, options_.growth, options_.backoff, options_.growth_interval);
  return overflowed;
}

}  // namespace fovea

#pragma once

#include <fovea/core/cpu/pending_map.h>

namespace fovea::cpu {

/// Whether `weight` is a 1x1 kernel over all channels of `map`.
bool suits_pointwise(const at::Tensor& map, const at::Tensor& weight);

/// `bias` may be undefined, and must be where moments are taken.
Convolved pointwise(const PendingMap& input, const at::Tensor& weight, const at::Tensor& bias, bool takes_moments);

}  // namespace fovea::cpu

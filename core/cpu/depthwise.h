#pragma once

#include <fovea/core/cpu/pending_map.h>

namespace fovea::cpu {

/// Whether `weight` filters each channel of `map` by itself, with a kernel of 3x3 or 5x5 at a stride of 1 or 2, or of
/// 7x7 at 1.
bool suits_depthwise(const at::Tensor& map, const at::Tensor& weight, int64_t stride);

/// Padded by half the kernel. `bias` may be undefined, and must be where moments are taken.
Convolved depthwise(const PendingMap& input, const at::Tensor& weight, const at::Tensor& bias, int64_t stride,
                    bool takes_moments);

}  // namespace fovea::cpu

#pragma once

#include <fovea/core/cpu/eligibility.h>

namespace fovea {

/// From [batch, channels, height, width] to [batch, channels, 1, 1]. A sum's gradient is only a view, which spares the
/// CPU two passes over the map.
inline at::Tensor channel_means(const at::Tensor& map) {
  return cpu::takes(map) ? map.sum({2, 3}, /*keepdim=*/true) / (map.size(2) * map.size(3))
                         : at::adaptive_avg_pool2d(map, {1, 1});
}

}  // namespace fovea

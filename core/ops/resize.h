#pragma once

#include <ATen/ATen.h>

namespace fovea {

/// Resizes [batch, channels, height, width] bilinearly, taking pixels as squares and not as points.
inline at::Tensor resize_bilinear(const at::Tensor& maps, int64_t height, int64_t width) {
  if (maps.size(2) == height && maps.size(3) == width) return maps;
  return at::upsample_bilinear2d(maps, {height, width}, /*align_corners=*/false);
}

}  // namespace fovea

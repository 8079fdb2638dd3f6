#pragma once

#include <ATen/ATen.h>

namespace fovea {

// Both keep the maps' type. CUDA's autocast would make an FP32 copy of them, and an FP32 result.

/// Resizes [batch, channels, height, width] bilinearly, taking pixels as squares and not as points.
inline at::Tensor resize_bilinear(const at::Tensor& maps, int64_t height, int64_t width) {
  if (maps.size(2) == height && maps.size(3) == width) return maps;
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  return at::upsample_bilinear2d(maps, {height, width}, /*align_corners=*/false);
}

inline at::Tensor resize_nearest(const at::Tensor& maps, int64_t height, int64_t width) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  return at::upsample_nearest2d(maps, {height, width});
}

}  // namespace fovea

#pragma once

#include <cstdint>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/files.h>

namespace fovea {

inline constexpr int64_t max_image_pixels = int64_t{1} << 28;  // 16384 x 16384

/// Refuses an image by its header's size, before any memory is taken for it.
inline void require_sane_size(const Path& path, uint64_t width, uint64_t height) {
  if (width > 0 && height > 0 && width <= max_image_pixels / height) return;
  throw InputError(fmt::format("{}: its header claims {} x {} pixels, and an image has from 1 to {}", path.string(),
                               width, height, max_image_pixels),
                   "if it is really that large, cut it into tiles");
}

}  // namespace fovea

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

/// How an image is brought to the network's size for evaluation and inference.
enum class ResizeRule { stretch, letterbox, center_crop };
inline std::vector<std::string> choice_names(ResizeRule) { return {"stretch", "letterbox", "center_crop"}; }

/// What a network takes.
struct InputFormat {
  int height = 0;
  int width = 0;
  ResizeRule resize = ResizeRule::stretch;
  double crop_fraction = 1;  ///< of the resized image that `center_crop` keeps, along each side
};

/// Where a sample came from, and how to get back to its pixels: input = original * scale + offset.
struct ImageInfo {
  Path path;
  int height = 0;  ///< of the original, upright
  int width = 0;
  double scale_x = 1;
  double scale_y = 1;
  double offset_x = 0;
  double offset_y = 0;
};

}  // namespace fovea

#pragma once

#include <array>
#include <vector>

#include <opencv2/core.hpp>

#include <fovea/core/base/files.h>
#include <fovea/core/base/random.h>

// Synthetic pictures of coloured shapes on a mottled ground. Only its outline tells a shape's class.
namespace fovea {

inline constexpr std::array shape_names{"circle", "cross", "square", "triangle"};

struct Scene {
  cv::Mat rgb;
  cv::Mat classes;         ///< 8-bit: 0 for the ground, otherwise 1 + an index into `shape_names`
  cv::Mat instances;       ///< 8-bit: 0 for the ground, otherwise 1 + an index into `kinds`
  std::vector<int> kinds;  ///< of the shapes, bottom first
};

/// A lone shape is large and central; several are smaller and may overlap.
Scene draw_scene(cv::Size size, int shapes, Random& random);

/// Writes `count` pictures of one shape each into `folder`/<shape>/.
void write_shape_folders(const Path& folder, int count, Random& random);

/// Writes `count` pictures of several shapes each into `folder`/images/, and their masks into `folder`/masks/.
void write_shape_masks(const Path& folder, int count, Random& random);

/// Writes `count` pictures of one to four shapes each, which may overlap, into `folder`/images/, with KITTI files in
/// `folder`/labels/ and instance masks in `folder`/instances/.
void write_shape_objects(const Path& folder, int count, Random& random);

}  // namespace fovea

#pragma once

#include <map>

#include <opencv2/core.hpp>

#include <fovea/core/base/files.h>
#include <fovea/core/objects/box.h>
#include <fovea/core/objects/run_mask.h>

namespace fovea {

inline constexpr const char* labelme_ignore = "__ignore__";
inline constexpr const char* labelme_background = "_background_";

struct LabelmeShape {
  enum class Kind { polygon, rectangle, circle, line, points, mask };

  std::string label;
  Kind kind = Kind::polygon;
  std::vector<cv::Point2d> points;
  std::string group;            ///< empty where it has none
  std::set<std::string> flags;  ///< those that are on, in lower case
  cv::Mat mask;                 ///< whose top left is the first point

  /// The pixels that labelme's own conversions give it, in an image of that size: lines are 10 wide, and points 11.
  RunMask pixels(cv::Size size) const;
  /// Around its points.
  Box bounds() const;
};

struct LabelmeFile {
  std::string image_path;
  std::string image_data;  ///< in Base64; empty where the image is a file of its own
  std::optional<cv::Size> size;
  std::vector<std::pair<std::string, bool>> flags;
  std::vector<LabelmeShape> shapes;

  /// Throws InputError, naming the file at `path`.
  std::string embedded_image(const Path& path) const;
};

/// Nothing for JSON of another kind. Throws InputError with the file and the shape that is wrong.
std::optional<LabelmeFile> read_labelme_file(const Path& path);

}  // namespace fovea

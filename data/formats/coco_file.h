#pragma once

// COCO's two kinds of JSON file, as they are written.

/// An id that is text is known by a number from here up, which follows from that text.
inline constexpr int64_t first_text_id = int64_t{1} << 52;

#include <fovea/core/base/error.h>
#include <fovea/core/base/files.h>
#include <fovea/core/objects/annotation.h>

namespace fovea {

/// An annotation, or a result.
struct CocoEntry {
  int64_t id = 0;  ///< its own, or else its position from 1
  std::optional<int64_t> image_id;
  std::optional<int64_t> category_id;
  std::optional<Box> box;
  std::optional<double> area;
  std::optional<double> score;
  bool crowd = false;
  double rotation = 0;  ///< CVAT's attribute
  std::shared_ptr<const Shape> shape;
  std::shared_ptr<const InputError> error;  ///< of an annotation that is wrong, and then incomplete
};

struct CocoImage {
  int64_t id = 0;
  std::string file_name;
  int width = 0;  ///< 0 where it is not given
  int height = 0;
  std::string text_id;  ///< empty where it is a number
};

struct CocoFile {
  std::vector<CocoImage> images;
  std::vector<std::pair<std::string, int64_t>> categories;
  std::vector<CocoEntry> annotations;
  size_t short_rings = 0;  ///< polygons of under three points, which were left out
};

/// A result with the names that Fovea writes beside COCO's ids; they are empty in other files.
struct CocoResult : CocoEntry {
  std::string file_name;
  std::string category;
};

/// Both throw InputError with the line of whatever is wrong, unless that is a single annotation.
CocoFile read_coco_file(const Path& path);
std::vector<CocoResult> read_coco_results(const Path& path);

}  // namespace fovea

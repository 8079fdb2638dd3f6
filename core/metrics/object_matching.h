#pragma once

#include <array>

#include <fovea/core/metrics/detection_options.h>
#include <fovea/core/objects/annotation.h>

namespace fovea {

/// What one detection counts as.
enum class MatchOutcome : uint8_t { wrong, right, ignored };

/// One image's detections of one class, with the objects that they could match.
struct ClassInImage {
  std::vector<const Detection*> detections;  ///< best first
  std::vector<const Object*> objects;        ///< of this class, and the regions of any class
};

/// COCO's evaluation: ten IoU thresholds for each of four ranges of area.
namespace coco {

inline constexpr size_t thresholds = 10;
inline constexpr size_t ranges = 4;            ///< all, small, medium, large
inline constexpr size_t max_detections = 100;  ///< of a class in an image

using Outcomes = std::array<std::array<MatchOutcome, thresholds>, ranges>;

struct Matches {
  std::vector<Outcomes> outcomes;        ///< of the first `max_detections`
  std::array<int64_t, ranges> wanted{};  ///< the objects that must be found
};

Matches match_boxes(const ClassInImage& image);
/// An object without a shape is ignored, with its box as its mask. Every detection needs a mask of this size.
Matches match_masks(const ClassInImage& image, int height, int width);

}  // namespace coco

/// Pascal VOC's evaluation, with TAO's limits on size.
namespace voc {

struct Matches {
  std::vector<MatchOutcome> outcomes;
  int64_t wanted = 0;
};

/// Objects outside the limits are ignored, and so are detections outside them that match nothing.
Matches match_boxes(const ClassInImage& image, const Rule& rule);

}  // namespace voc

}  // namespace fovea

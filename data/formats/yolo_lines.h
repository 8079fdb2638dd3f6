#pragma once

#include <fovea/core/base/files.h>
#include <fovea/core/objects/box.h>

namespace fovea {

/// A line of a YOLO file. Its numbers are shares of the image's width and height in turn.
struct YoloLine {
  int64_t class_number = 0;
  std::vector<double> numbers;  ///< a box's centre and size, or a polygon's corners

  bool is_box() const { return numbers.size() == 4; }
  Box bounds() const;
};

/// Throws InputError, starting with `place`.
YoloLine parse_yolo_line(const std::string& line, const std::string& place);

/// Whether a line starts as YOLO's do, and is none of KITTI's.
bool looks_like_yolo(const std::string& line);

/// Keypoints and rotated boxes have lines that could be polygons, and boxes in another order could be boxes. Only all
/// of a source's lines together tell. It is thread-safe.
class YoloCensus {
 public:
  void add(const YoloLine& line, const std::string& place);
  /// Throws InputError where the lines are of one of those kinds.
  void require_boxes_or_polygons(bool takes_rotated_boxes) const;

 private:
  struct Tally {
    size_t count = 0;
    std::string first;  ///< by its bytes, whatever the threads' order was

    void note(bool holds, const std::string& place);
  };

  mutable std::mutex mutex_;
  std::set<size_t> lengths_;
  size_t lines_ = 0;
  Tally keypoints_, parallelograms_, slanted_, past_edge_, two_corners_, corner_and_size_;
};

}  // namespace fovea

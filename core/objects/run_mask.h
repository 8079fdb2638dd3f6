#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fovea/core/objects/box.h>

namespace fovea {

/// The pixels of a rectangle of an image, row by row. Any value but 0 is set.
struct MaskPatch {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  std::vector<uint8_t> pixels;
};

/// A binary mask in COCO's run-length form: the lengths of alternate runs down the columns, starting with an unset one.
struct RunMask {
  int height = 0;
  int width = 0;
  std::vector<uint32_t> runs;

  /// What lies outside the image is dropped.
  static RunMask from_patch(const MaskPatch& patch, int height, int width);
  /// From the ascending, column-major positions at which the value changes. Two at one position cancel.
  static RunMask from_changes(const std::vector<int64_t>& positions, int height, int width);
  /// From COCO's compressed spelling; nothing where `text` is not that. The result may still be incomplete.
  static std::optional<RunMask> from_text(std::string_view text, int height, int width);

  /// Whether the runs cover the image exactly.
  bool is_complete() const;
  int64_t area() const;
  Box bounds() const;
  /// The pixels inside `bounds`.
  MaskPatch to_patch() const;
  std::string to_text() const;
  bool operator==(const RunMask&) const = default;
};

/// Both take masks of one size.
int64_t shared_area(const RunMask& first, const RunMask& second);
RunMask united(const RunMask& first, const RunMask& second);

}  // namespace fovea

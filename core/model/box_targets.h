#pragma once

#include <functional>
#include <string>

#include <ATen/ATen.h>

namespace fovea {

/// A row of BoxTargets that holds nothing. Its other values may be anything.
inline constexpr int64_t padded_row = -1;
/// A row whose box is a region in which nothing counts as background.
inline constexpr int64_t ignored_row = -2;

/// Each image's objects in the input's pixels, padded to a power of two.
struct BoxTargets {
  at::Tensor boxes;   ///< [batch, rows, 4], float: left, top, right, bottom
  at::Tensor labels;  ///< [batch, rows], int64: a class index, `padded_row` or `ignored_row`
  /// [batch, rows, size, size], uint8 from 0 to 255: a window on each object's mask. Undefined without instance masks.
  at::Tensor masks;
  /// [batch, rows, 4], float: the input's x and y at each window's first pixel, then the steps in x and y between its
  /// pixels. The steps are 0 for an object without a mask.
  at::Tensor windows;

  auto tensors() { return std::tie(boxes, labels, masks, windows); }

  at::Tensor is_object() const { return labels >= 0; }
  /// `boxes` in `type`, with a harmless box in every padded row.
  at::Tensor safe_boxes(at::ScalarType type) const {
    return at::where((labels == padded_row).unsqueeze(2), at::arange(4, boxes.options()), boxes).to(type);
  }
};

/// Which objects a detector's fixed anchors or cells can stand for.
struct BoxReach {
  std::function<at::Tensor(const BoxTargets&)> matches;  ///< gives [batch, rows], bool
  std::string failure;                                   ///< completes "boxes that ..."
  std::string hint;
};

/// The rows for at most `objects` objects an image. Few different sizes mean few recorded CUDA graphs.
inline int64_t padded_rows_for(size_t objects) { return std::max<int64_t>(std::bit_ceil(objects), 16); }

}  // namespace fovea

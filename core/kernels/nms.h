#pragma once

#include <fovea/core/kernels/portable.h>

namespace fovea::kernels {

/// Whether the IoU of two boxes is above `max_iou`.
template <class Number>
FOVEA_PORTABLE bool overlap(const Number* one, const Number* other, Number max_iou) {
  const Number width = lesser(one[2], other[2]) - greater(one[0], other[0]);
  const Number height = lesser(one[3], other[3]) - greater(one[1], other[1]);
  if (width <= 0 || height <= 0) return false;
  const Number shared = rounded_product(width, height);
  const Number areas =
      rounded_product(one[2] - one[0], one[3] - one[1]) + rounded_product(other[2] - other[0], other[3] - other[1]);
  return shared / (areas - shared) > max_iou;
}

/// Greedy suppression within groups. The threads of one image go through its boxes together, and share the work of
/// striking out what each kept box overlaps.
template <class Number>
struct Nms {
  using Shared = NothingShared;
  static constexpr bool suits_one_thread = true;

  const Number* boxes;    ///< [images, length, 4], best first
  const int64_t* groups;  ///< [images, length]
  bool* alive;            ///< [images, length]; false for padding, and overwritten
  int64_t* kept;          ///< [images, count]; positions that stay unused are not written
  int64_t length;
  int64_t count;
  Number max_iou;

  // A flag is written only before the barrier that precedes its first read, so all threads take the same branches.
  FOVEA_PORTABLE void operator()(const Block& block, Shared&) const {
    const int64_t image = block.index;
    const int64_t first = image * length;
    const int64_t end = first + length;
    int64_t found = 0;
    for (int64_t best = first; best < end && found < count; ++best) {
      if (!alive[best]) continue;
      if (block.thread == 0) kept[image * count + found] = best - first;
      ++found;
      const int64_t group = groups[best];
      for (int64_t other = best + 1 + block.thread; other < end; other += block.threads) {
        if (groups[other] == group && alive[other] && overlap(boxes + 4 * best, boxes + 4 * other, max_iou))
          alive[other] = false;
      }
      block.wait_for_all();
    }
  }
};

}  // namespace fovea::kernels

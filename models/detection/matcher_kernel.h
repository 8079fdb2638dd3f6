#pragma once

#include <fovea/core/kernels/packs.h>

namespace fovea::kernels {

/// The anchors and the objects of a batch. Each IoU is worked out where it is needed, and rounded as Matcher's is.
struct AnchorsAndObjects {
  const float* anchors;   ///< [anchors, 4] or [batch, anchors, 4]
  const float* boxes;     ///< [batch, rows, 4]
  const int64_t* labels;  ///< [batch, rows]
  int anchor_count;
  int rows;
  bool has_anchors_by_image;
  int64_t ignored_label;

  FOVEA_PORTABLE static float area_of(const Floats<4>& box) {
    return rounded_product(box[2] - box[0], box[3] - box[1]);
  }

  /// For the anchor at `index` of [batch, anchors], calls `object(row, place in the batch, IoU)` for each object of its
  /// image. Returns whether at least half of it lies in an ignored region.
  template <class Visit>
  FOVEA_PORTABLE bool compare(int index, const Visit& object) const {
    const Floats<4> anchor = load<4>(anchors + int64_t{4} * (has_anchors_by_image ? index : index % anchor_count));
    const float anchor_area = area_of(anchor);
    bool is_in_region = false;
    for (int row = 0; row < rows; ++row) {
      const int place = index / anchor_count * rows + row;
      const int64_t label = load_one(labels + place);
      if (label < 0 && label != ignored_label) continue;
      const Floats<4> box = load<4>(boxes + 4 * place);
      const float width = greater(lesser(box[2], anchor[2]) - greater(box[0], anchor[0]), 0.0F);
      const float height = greater(lesser(box[3], anchor[3]) - greater(box[1], anchor[1]), 0.0F);
      const float shared = rounded_product(width, height);
      if (label == ignored_label) {
        is_in_region |= shared >= 0.5F * anchor_area;
      } else {
        object(row, place, shared > 0 ? shared / (area_of(box) + anchor_area - shared) : 0);
      }
    }
    return is_in_region;
  }
};

/// An object's best IoU and the first anchor that has it, as one number that is larger for a better pair. Zero stands
/// for an object that touches no anchor, and names the first.
struct BestAnchor {
  uint64_t key;

  FOVEA_PORTABLE static BestAnchor of(float iou, int anchor) {
    uint32_t bits = 0;
    memcpy(&bits, &iou, sizeof(bits));  // positive floats order as their bits do
    return {uint64_t{bits} << 32 | ~static_cast<uint32_t>(anchor)};
  }

  FOVEA_PORTABLE float iou() const {
    const auto bits = static_cast<uint32_t>(key >> 32);
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
  }

  FOVEA_PORTABLE int anchor() const { return key == 0 ? 0 : static_cast<int>(~static_cast<uint32_t>(key)); }
};

/// Offers one anchor to each object. The largest key wins, so the order of the threads does not matter.
struct FindBestAnchors {
  AnchorsAndObjects pairs;
  uint64_t* best;  ///< [batch, rows], zeros at first

  FOVEA_PORTABLE void operator()(int64_t index) const {
    pairs.compare(static_cast<int>(index), [&](int, int place, float iou) {
      if (iou <= 0) return;
      const uint64_t key = BestAnchor::of(iou, static_cast<int>(index) % pairs.anchor_count).key;
      if (key <= load_one(best + place)) return;  // a stale value costs only a needless atomic
#ifdef __CUDA_ARCH__
      atomicMax(reinterpret_cast<unsigned long long*>(best + place), key);
#else
      store_one(best + place, key);
#endif
    });
  }
};

/// Decides one anchor.
struct MatchAnchors {
  AnchorsAndObjects pairs;
  const uint64_t* best;  ///< null where no anchor is rescued
  bool takes_best;       ///< otherwise the best are kept
  float positive_iou;
  float negative_iou;
  int64_t unused_label;
  int64_t* labels;
  int64_t* rows;
  float* boxes;

  FOVEA_PORTABLE void operator()(int64_t index) const {
    const int anchor = static_cast<int>(index) % pairs.anchor_count;
    float best_iou = -1;
    int best_row = 0;
    int claiming_row = -1;
    bool is_rescued = false;
    const bool is_in_region = pairs.compare(static_cast<int>(index), [&](int row, int place, float iou) {
      if (iou > best_iou) {
        best_iou = iou;
        best_row = row;
      }
      if (best == nullptr) return;
      const BestAnchor of_object{load_one(best + place)};
      if (takes_best && of_object.anchor() == anchor) claiming_row = row;
      is_rescued |= !takes_best && iou == greater(of_object.iou(), 1e-9F);
    });
    const int row = claiming_row >= 0 ? claiming_row : best_row;
    const int place = static_cast<int>(index) / pairs.anchor_count * pairs.rows + row;
    const bool is_positive = best_iou >= positive_iou || is_rescued || claiming_row >= 0;
    const int64_t otherwise = is_in_region || best_iou >= negative_iou ? unused_label : 0;
    store_one(labels + index, is_positive ? load_one(pairs.labels + place) + 1 : otherwise);
    store_one<int64_t>(rows + index, row);
    store_floats(boxes + 4 * index, load<4>(pairs.boxes + 4 * place));
  }
};

}  // namespace fovea::kernels

#pragma once

#include <fovea/core/kernels/portable.h>

namespace fovea::kernels {

inline constexpr int max_levels = 8;

/// A feature map in either memory layout. Strides count elements.
template <class Element, class Number, class Index>
struct Level {
  Element* values;
  Index height, width;
  Index image_stride, channel_stride, row_stride, column_stride;
  Number scale;  ///< cells per input pixel
};

/// Which cells each bin of each RoI averages, and with what weights. The maps hold `Element`s, the geometry is worked
/// out in `Number`s, and offsets in a map must fit an `Index`.
template <class Element, class Number, class Index = int64_t>
struct RoiBins {
  Level<Element, Number, Index> maps[max_levels];
  const Number* rois;     ///< [rois, 4], in input pixels
  const int64_t* images;  ///< [rois]
  const int64_t* levels;  ///< [rois]; negative for padding, which reads nothing
  Index channels;
  Index size;     ///< bins a side
  Index samples;  ///< a side of each bin; 0 takes about one per cell
  Index level_count;
  Index image_count;

  /// The two cells around a coordinate. Over a cell beyond the map, both weigh nothing.
  struct Neighbours {
    Index cells[2];
    Number weights[2];
  };

  FOVEA_PORTABLE static Neighbours neighbours(Number coordinate, Index length) {
    if (!(coordinate >= -1 && coordinate <= static_cast<Number>(length))) return {{0, 0}, {0, 0}};
    const Number inside = lesser(greater(coordinate, Number(0)), static_cast<Number>(length - 1));
    const auto low = static_cast<Index>(inside);
    const Number past = inside - static_cast<Number>(low);
    return {{low, lesser(low + 1, length - 1)}, {1 - past, past}};
  }

  /// Calls `visit(cell, weight)` for each term of a bin, with a pointer to the cell's first channel.
  template <class Visit>
  FOVEA_PORTABLE void for_each_term(Index roi, Index bin, const Visit& visit) const {
    if (levels[roi] < 0) return;
    require(levels[roi] < level_count && images[roi] >= 0 && images[roi] < image_count,
            "roi_align got a RoI of a level or an image that it has no map for\n");
    const auto& map = maps[levels[roi]];
    const Number* box = rois + 4 * roi;
    const Number left = box[0] * map.scale;
    const Number top = box[1] * map.scale;
    const Number bin_width = greater(box[2] * map.scale - left, Number(1)) / static_cast<Number>(size);
    const Number bin_height = greater(box[3] * map.scale - top, Number(1)) / static_cast<Number>(size);
    const auto samples_along = [&](Number length) {
      constexpr int most = 1024;  // bounds the work on a box that is not finite
      return samples > 0 ? static_cast<Number>(samples) : lesser(Number(most), Number(ceil(length)));
    };
    const Number across = samples_along(bin_width);
    const Number down = samples_along(bin_height);
    const Index bin_row = bin / size;
    const Number bin_left = left + static_cast<Number>(bin % size) * bin_width;
    const Number bin_top = top + static_cast<Number>(bin_row) * bin_height;
    const Number step_x = bin_width / across;
    const Number step_y = bin_height / down;
    const Number share = 1 / (across * down);
    Element* image = map.values + static_cast<Index>(images[roi]) * map.image_stride;
    for (int row = 0; row < static_cast<int>(down); ++row) {
      const Neighbours y = neighbours(bin_top + (static_cast<Number>(row) + Number(0.5)) * step_y, map.height);
      for (int column = 0; column < static_cast<int>(across); ++column) {
        const Neighbours x = neighbours(bin_left + (static_cast<Number>(column) + Number(0.5)) * step_x, map.width);
        FOVEA_UNROLL
        for (int corner = 0; corner < 4; ++corner) {
          visit(image + (y.cells[corner / 2] * map.row_stride + x.cells[corner % 2] * map.column_stride),
                y.weights[corner / 2] * x.weights[corner % 2] * share);
        }
      }
    }
  }
};

/// One element of `pooled`, which is [rois, size, size, channels].
template <class Number>
struct RoiAlignForward {
  RoiBins<const Number, Number> bins;
  Number* pooled;

  FOVEA_PORTABLE void operator()(int64_t index) const {
    const int64_t bin = index / bins.channels;
    const int64_t roi = bin / (bins.size * bins.size);
    Number sum = 0;
    bins.for_each_term(roi, bin % (bins.size * bins.size), [&](const Number* cell, Number weight) {
      sum += weight * cell[index % bins.channels * bins.maps[bins.levels[roi]].channel_stride];
    });
    pooled[index] = sum;
  }
};

/// Adds one element of `gradient`, laid out as `pooled` is, to the maps.
template <class Number>
struct RoiAlignBackward {
  RoiBins<Number, Number> bins;
  const Number* gradient;

  FOVEA_PORTABLE void operator()(int64_t index) const {
    const int64_t bin = index / bins.channels;
    const int64_t roi = bin / (bins.size * bins.size);
    bins.for_each_term(roi, bin % (bins.size * bins.size), [&](Number* cell, Number weight) {
      add(cell + index % bins.channels * bins.maps[bins.levels[roi]].channel_stride, weight * gradient[index]);
    });
  }

  FOVEA_PORTABLE static void add(Number* target, Number value) {
#if !defined(__CUDA_ARCH__)
    *target += value;
#elif __CUDA_ARCH__ >= 600
    atomicAdd(target, value);
#else
    // Maxwell adds no doubles atomically.
    if constexpr (sizeof(Number) == sizeof(float)) {
      atomicAdd(target, value);
    } else {
      __trap();
    }
#endif
  }
};

}  // namespace fovea::kernels

#pragma once

#include <fovea/core/kernels/packs.h>

namespace fovea::kernels {

/// One side of an enlargement from cells to pixels, with LibTorch's arithmetic.
struct ResizedAxis {
  int cells;
  int pixels;
  float scale;  ///< cells per pixel
  bool is_bilinear;

  static ResizedAxis of(int64_t cells, int64_t pixels, bool is_bilinear) {
    return {.cells = static_cast<int>(cells),
            .pixels = static_cast<int>(pixels),
            .scale = static_cast<float>(cells) / static_cast<float>(pixels),
            .is_bilinear = is_bilinear};
  }

  /// A pixel takes `share` of the cell after `low`, and the rest of `low`.
  struct Taps {
    int low;
    float share;
  };

  FOVEA_PORTABLE Taps taps(int pixel) const {
    const auto at = static_cast<float>(pixel);
    const float source = is_bilinear ? greater(fmaf(scale, at + 0.5F, -0.5F), 0.0F) : scale * at;
    const int low = lesser(static_cast<int>(source), cells - 1);
    return {low, is_bilinear && low < cells - 1 ? source - static_cast<float>(low) : 0};
  }

  FOVEA_PORTABLE int after(int cell) const { return lesser(cell + 1, cells - 1); }

  /// The first pixel whose low cell is at least `cell`. It starts a little early and asks `taps`, so that the two
  /// agree.
  FOVEA_PORTABLE int first_pixel(int cell) const {
    if (cell <= 0) return 0;
    if (cell >= cells) return pixels;
    const float centre = is_bilinear ? 0.5F : 0;
    int pixel = greater(static_cast<int>((static_cast<float>(cell) + centre) / scale) - 2, 0);
    while (pixel < pixels && taps(pixel).low < cell) ++pixel;
    return pixel;
  }
};

/// A pack of channels at one place of a channels-last map of under 2^31 elements.
struct MapPlace {
  int image, y, x, channel;

  FOVEA_PORTABLE static MapPlace at(int offset, int height, int width, int channels) {
    const int pixel = offset / channels;
    return {
        .image = pixel / width / height, .y = pixel / width % height, .x = pixel % width, .channel = offset % channels};
  }
};

/// Four neighbouring cells.
template <int Width>
struct Corners {
  Floats<Width> top_left, top_right, bottom_left, bottom_right;

  FOVEA_PORTABLE Floats<Width> between(float down, float across) const {
    Floats<Width> values;
    unrolled<Width>([&](int index) {
      const float top = (1 - across) * top_left[index] + across * top_right[index];
      const float bottom = (1 - across) * bottom_left[index] + across * bottom_right[index];
      values[index] = (1 - down) * top + down * bottom;
    });
    return values;
  }
};

/// The enlargement of a channels-last map.
struct Resizing {
  ResizedAxis rows;
  ResizedAxis columns;
  int channels;

  FOVEA_PORTABLE int cell_offset(int image, int y, int x) const {
    return ((image * rows.cells + y) * columns.cells + x) * channels;
  }
  FOVEA_PORTABLE int pixel_index(int image, int y, int x) const {
    return (image * rows.pixels + y) * columns.pixels + x;
  }

  /// `cells` points to the first of the channels in the map's first cell.
  template <int Width, class Element>
  FOVEA_PORTABLE Corners<Width> corners(const Element* cells, int image, int y, int x) const {
    return {.top_left = load_floats<Width>(cells + cell_offset(image, y, x)),
            .top_right = load_floats<Width>(cells + cell_offset(image, y, columns.after(x))),
            .bottom_left = load_floats<Width>(cells + cell_offset(image, rows.after(y), x)),
            .bottom_right = load_floats<Width>(cells + cell_offset(image, rows.after(y), columns.after(x)))};
  }

  /// A backward pass without atomics: each cell gathers from the pixels that read it. They lie in up to four patches,
  /// each of which has the same corners. `enter(low_y, low_x)` is called for a patch, and then
  /// `visit(pixel index, down, across, the cell's weight)` for its pixels.
  template <class Enter, class Visit>
  FOVEA_PORTABLE void for_each_reader(const MapPlace& cell, const Enter& enter, const Visit& visit) const {
    const int reach = rows.is_bilinear ? 1 : 0;
    for (int low_y = greater(cell.y - reach, 0); low_y <= cell.y; ++low_y) {
      const int top = rows.first_pixel(low_y);
      const int bottom = rows.first_pixel(low_y + 1);
      for (int low_x = greater(cell.x - reach, 0); low_x <= cell.x; ++low_x) {
        const int left = columns.first_pixel(low_x);
        const int right = columns.first_pixel(low_x + 1);
        enter(low_y, low_x);
        for (int y = top; y < bottom; ++y) {
          const float down = rows.taps(y).share;
          for (int x = left; x < right; ++x) {
            const float across = columns.taps(x).share;
            const float weight = (low_y == cell.y ? 1 - down : down) * (low_x == cell.x ? 1 - across : across);
            visit(pixel_index(cell.image, y, x), down, across, weight);
          }
        }
      }
    }
  }
};

/// One pack of `base` plus the enlarged `cells`.
template <class Packed>
struct AddResized {
  using Element = typename Packed::Element;
  static constexpr int width = Packed::width;

  Resizing resizing;
  const Element* base;
  const Element* cells;
  Element* sum;

  FOVEA_PORTABLE void operator()(int64_t pack) const {
    const int offset = static_cast<int>(pack) * width;
    const auto place = MapPlace::at(offset, resizing.rows.pixels, resizing.columns.pixels, resizing.channels);
    const ResizedAxis::Taps y = resizing.rows.taps(place.y);
    const ResizedAxis::Taps x = resizing.columns.taps(place.x);
    const Element* own = cells + place.channel;
    Floats<width> values = load_floats<width>(base + offset);
    const Floats<width> added = resizing.rows.is_bilinear
                                    ? resizing.corners<width>(own, place.image, y.low, x.low).between(y.share, x.share)
                                    : load_floats<width>(own + resizing.cell_offset(place.image, y.low, x.low));
    unrolled<width>([&](int index) { values[index] += added[index]; });
    store_floats(sum + offset, values);
  }
};

/// One pack of the cells' gradient.
template <class Packed>
struct ResizeBackward {
  using Element = typename Packed::Element;
  static constexpr int width = Packed::width;

  Resizing resizing;
  const Element* gradient;
  Element* cell_gradient;

  FOVEA_PORTABLE void operator()(int64_t pack) const {
    const int offset = static_cast<int>(pack) * width;
    const auto cell = MapPlace::at(offset, resizing.rows.cells, resizing.columns.cells, resizing.channels);
    Floats<width> sums{};
    const auto add = [&](int pixel, float, float, float weight) {
      const Floats<width> values = load_floats<width>(gradient + (pixel * resizing.channels + cell.channel));
      unrolled<width>([&](int index) { sums[index] += weight * values[index]; });
    };
    resizing.for_each_reader(cell, [](int, int) {}, add);
    store_floats(cell_gradient + offset, sums);
  }
};

}  // namespace fovea::kernels

#pragma once

// The end of the mask head: a bias, a ReLU and the 1x1 convolution of each RoI's own class.

#include <fovea/core/kernels/row_tiling.h>

namespace fovea::kernels {

/// What both passes read. Padded RoIs are not read at all.
template <class Packed>
struct MaskFeatures {
  using Element = typename Packed::Element;

  const Element* values;  ///< [rois, pixels, channels], before their bias and ReLU
  const float* bias;      ///< [channels]
  const float* filters;   ///< [rois, channels]: the output weights of each RoI's own class
  const bool* valid;      ///< [rois]
  int pixels;
  int channels;
};

/// A warp takes one pixel at a time. A block has a run of one RoI's pixels.
template <class Packed>
struct MaskLogits {
  using Shared = NothingShared;
  static constexpr int width = Packed::width;
  static constexpr int pixels_a_block = 64;

  MaskFeatures<Packed> features;
  float* logits;  ///< [rois, pixels]

  FOVEA_PORTABLE int blocks_a_roi() const { return divided_up(features.pixels, pixels_a_block); }

  FOVEA_PORTABLE void operator()(const Block& block, Shared&) const {
    constexpr int pixels_a_warp = pixels_a_block * warp_size / threads_per_block;
    const int64_t roi = block.index / blocks_a_roi();
    const int first = block.index % blocks_a_roi() * pixels_a_block + block.thread / warp_size * pixels_a_warp;
    const int lane = block.thread % warp_size;
    float sums[pixels_a_warp] = {};
    const bool is_valid = load_one(features.valid + roi);
    for (int channel = lane * width; is_valid && channel < features.channels; channel += warp_size * width) {
      const Floats<width> bias = load<width>(features.bias + channel);
      const Floats<width> filter = load<width>(features.filters + roi * features.channels + channel);
      unrolled<pixels_a_warp>([&](int turn) {
        const int pixel = lesser(first + turn, features.pixels - 1);
        const auto values =
            load_floats<width>(features.values + (roi * features.pixels + pixel) * features.channels + channel);
        unrolled<width>([&](int index) { sums[turn] += greater(values[index] + bias[index], 0.0F) * filter[index]; });
      });
    }
    float own = 0;
    unrolled<pixels_a_warp>([&](int turn) {
      const float sum = block.sum_over_lanes(sums[turn], warp_size);
      if (lane == turn) own = sum;
    });
    if (lane < pixels_a_warp && first + lane < features.pixels)
      store_one(logits + roi * features.pixels + first + lane, own);
  }
};

/// A block has one tile of one RoI.
template <class Packed>
struct MaskLogitsBackward {
  static constexpr int width = Packed::width;
  using Shared = PackOfEachThread<width>;

  MaskFeatures<Packed> features;
  RowTiling tiling;       ///< of one RoI's pixels, in one part
  const float* gradient;  ///< [rois, pixels]
  typename Packed::Element* value_gradient;
  float* filter_gradient;  ///< [rois, channels]
  float* bias_gradient;    ///< [rois, channels]

  FOVEA_PORTABLE void operator()(const Block& of_grid, Shared& shared) const {
    const int64_t roi = of_grid.index / tiling.tiles;
    const Block block{.index = of_grid.index % tiling.tiles, .thread = of_grid.thread, .threads = of_grid.threads};
    const RowTiling::Place place = tiling.place_of(block);
    Floats<width> of_filter{};
    Floats<width> of_bias{};
    if (place.has_work) {
      const bool is_valid = load_one(features.valid + roi);
      const Floats<width> bias = load<width>(features.bias + place.channel);
      const Floats<width> filter = load<width>(features.filters + roi * features.channels + place.channel);
      const int64_t start = roi * features.pixels * features.channels;
      struct Fetched {
        Packed values;
        float outer;
      };
      const auto fetch = [&](int64_t pixel, int64_t offset) {
        if (!is_valid) return Fetched{};
        return Fetched{load<width>(features.values + start + offset),
                       load_one(gradient + roi * features.pixels + pixel)};
      };
      tiling.for_each_row<4>(place, fetch, [&](int64_t, int64_t offset, const Fetched& fetched) {
        Floats<width> inner;
        unrolled<width>([&](int index) {
          const float z = widened(fetched.values[index]) + bias[index];
          inner[index] = z <= 0 ? 0 : fetched.outer * filter[index];
          of_filter[index] += fetched.outer * greater(z, 0.0F);
          of_bias[index] += inner[index];
        });
        store_floats(value_gradient + start + offset, inner);
      });
    }
    store_column_sums(tiling, block, shared, of_filter, filter_gradient + roi * features.channels);
    store_column_sums(tiling, block, shared, of_bias, bias_gradient + roi * features.channels);
  }
};

}  // namespace fovea::kernels

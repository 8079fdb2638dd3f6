#pragma once

// RoIAlign on channels-last maps in their own type. A thread works a bin's geometry out once for several channels.

#include <fovea/core/kernels/packs.h>
#include <fovea/core/kernels/roi_align.h>

namespace fovea::kernels {

/// One pack of `pooled`, which is [rois, size, size, channels].
template <class Packed>
struct PoolPacks {
  using Element = typename Packed::Element;
  static constexpr int width = Packed::width;

  RoiBins<const Element, float, int> bins;
  Element* pooled;

  FOVEA_PORTABLE void operator()(int64_t pack) const {
    const int offset = static_cast<int>(pack) * width;
    const int bin = offset / bins.channels;
    const int channel = offset % bins.channels;
    const int per_roi = bins.size * bins.size;
    Floats<width> sums{};
    bins.for_each_term(bin / per_roi, bin % per_roi, [&](const Element* cell, float weight) {
      const Floats<width> values = load_floats<width>(cell + channel);
      unrolled<width>([&](int index) { sums[index] += weight * values[index]; });
    });
    store_floats(pooled + offset, sums);
  }
};

/// Adds some channels of one bin's gradient to FP32 maps. A thread's channels are `lanes` apart and not a pack, so that
/// each atomic instruction of a warp goes to neighbouring addresses.
template <class Element>
struct SpreadBins {
  static constexpr int channels_a_thread = 8;

  RoiBins<float, float, int> bins;
  const Element* gradient;

  /// Threads for each bin.
  FOVEA_PORTABLE int lanes() const { return divided_up(bins.channels, channels_a_thread); }

  FOVEA_PORTABLE void operator()(int64_t thread) const {
    const int bin = static_cast<int>(thread) / lanes();
    const int per_roi = bins.size * bins.size;
    if (bins.levels[bin / per_roi] < 0) return;
    const auto each_channel = [&](const auto& visit) {
      unrolled<channels_a_thread>([&](int turn) {
        const int channel = turn * lanes() + static_cast<int>(thread) % lanes();
        if (channel < bins.channels) visit(turn, channel);
      });
    };
    float values[channels_a_thread] = {};
    each_channel(
        [&](int turn, int channel) { values[turn] = widened(load_one(gradient + (bin * bins.channels + channel))); });
    bins.for_each_term(bin / per_roi, bin % per_roi, [&](float* cell, float weight) {
      each_channel([&](int turn, int channel) { add_atomically(cell + channel, weight * values[turn]); });
    });
  }
};

}  // namespace fovea::kernels

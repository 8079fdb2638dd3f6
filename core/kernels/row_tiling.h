#pragma once

#include <fovea/core/kernels/packs.h>

namespace fovea::kernels {

/// How blocks share out a matrix of rows by channels, such as the pixels of a channels-last map.
///
/// The channels are cut into tiles of up to a warp of packs, and the rows are dealt out to parts. A block has one tile
/// of one part. Each of its threads keeps to one pack of channels, so it holds their parameters and sums in registers,
/// and neighbouring threads read neighbouring memory. The cut depends on the shape alone, so sums have a fixed order.
struct RowTiling {
  int64_t rows;
  int channels;
  int width;    ///< of a pack
  int columns;  ///< packs in a tile
  int tiles;
  int parts;

  static RowTiling of(int64_t rows, int channels, int width) {
    constexpr int most_blocks = 1024;  // a few for each multiprocessor of the largest cards
    constexpr int64_t least_rows_a_thread = 8;
    const int tiles = divided_up(channels / width, warp_size);
    const int columns = divided_up(channels / width, tiles);
    const int64_t wanted_parts = divided_up(rows, least_rows_a_thread * (threads_per_block / columns));
    const auto parts = static_cast<int>(lesser<int64_t>(wanted_parts, divided_up(most_blocks, tiles)));
    return {.rows = rows, .channels = channels, .width = width, .columns = columns, .tiles = tiles, .parts = parts};
  }

  int blocks() const { return tiles * parts; }
  /// The rows that a block reads at once.
  FOVEA_PORTABLE int lanes() const { return threads_per_block / columns; }

  struct Place {
    int part;
    int first_of_tile;  ///< a channel
    int channel;        ///< the first of this thread's pack
    int lane;
    bool has_work;
  };

  FOVEA_PORTABLE Place place_of(const Block& block) const {
    const int first = block.index % tiles * columns * width;
    const int channel = first + block.thread % columns * width;
    const int lane = block.thread / columns;
    return {.part = block.index / tiles,
            .first_of_tile = first,
            .channel = channel,
            .lane = lane,
            .has_work = channel < channels && lane < lanes()};
  }

  /// Calls `work(row, offset, fetch(row, offset))` for a thread's rows. `AtOnce` rows are fetched before any is worked
  /// on, since a GPU needs many loads under way to use its bandwidth.
  template <int AtOnce, class Fetch, class Work>
  FOVEA_PORTABLE void for_each_row(const Place& place, const Fetch& fetch, const Work& work) const {
    const int step = parts * lanes();
    for (int64_t first = place.part * lanes() + place.lane; first < rows; first += AtOnce * step) {
      decltype(fetch(first, first)) fetched[AtOnce] = {};
      unrolled<AtOnce>([&](int turn) {
        const int64_t row = first + turn * step;
        if (row < rows) fetched[turn] = fetch(row, row * channels + place.channel);
      });
      unrolled<AtOnce>([&](int turn) {
        const int64_t row = first + turn * step;
        if (row < rows) work(row, row * channels + place.channel, fetched[turn]);
      });
    }
  }
};

template <int Width>
struct PackOfEachThread {
  Floats<Width> packs[threads_per_block];
};

/// Sums the threads' `own` over a block's lanes, into its tile of `sums`, [channels]. All threads must call it.
template <int Width>
FOVEA_PORTABLE void store_column_sums(const RowTiling& tiling, const Block& block, PackOfEachThread<Width>& shared,
                                      const Floats<Width>& own, float* sums) {
  shared.packs[block.thread] = own;
  block.wait_for_all();
  const int column = block.thread / Width;
  const int channel = tiling.place_of(block).first_of_tile + block.thread;
  if (column < tiling.columns && channel < tiling.channels) {
    float sum = 0;
    for (int lane = 0; lane < tiling.lanes(); ++lane)
      sum += shared.packs[lane * tiling.columns + column][block.thread % Width];
    store_one(sums + channel, sum);
  }
  block.wait_for_all();
}

/// Adds up what the parts have summed, and calls `finish(channel, totals)` once for each channel.
template <int Terms, class Finish>
struct TotalOverParts {
  static constexpr int channels_a_block = 8;  // one sector of memory
  static constexpr int lanes = threads_per_block / channels_a_block;
  struct Shared {
    float sums[Terms][threads_per_block];
  };

  const float* by_part;  ///< [parts, Terms, channels]
  int parts;
  int channels;
  Finish finish;

  int blocks() const { return divided_up(channels, channels_a_block); }

  FOVEA_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const int channel = block.index * channels_a_block + block.thread % channels_a_block;
    float totals[Terms] = {};
    for (int part = block.thread / channels_a_block; part < parts && channel < channels; part += lanes)
      unrolled<Terms>(
          [&](int term) { totals[term] += load_one(by_part + (part * Terms + term) * channels + channel); });
    unrolled<Terms>([&](int term) { shared.sums[term][block.thread] = totals[term]; });
    block.wait_for_all();
    if (block.thread >= channels_a_block || channel >= channels) return;
    for (int lane = 1; lane < lanes; ++lane)
      unrolled<Terms>([&](int term) { totals[term] += shared.sums[term][lane * channels_a_block + block.thread]; });
    finish(channel, totals);
  }
};

}  // namespace fovea::kernels

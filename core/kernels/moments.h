#pragma once

#include <fovea/core/kernels/row_tiling.h>

namespace fovea::kernels {

/// Which rows enter the statistics.
struct ValidRows {
  const bool* samples;  ///< null for all
  int64_t rows_a_sample;

  FOVEA_PORTABLE bool has(int64_t row) const { return samples == nullptr || load_one(samples + row / rows_a_sample); }
};

/// The first step to each channel's moments. It sums distances from the first row, since plain squares lose their
/// precision far from zero.
template <class Packed>
struct SumDistances {
  static constexpr int width = Packed::width;
  using Shared = PackOfEachThread<width>;

  RowTiling tiling;
  ValidRows valid;
  const typename Packed::Element* input;
  float* origins;  ///< [channels]
  float* by_part;  ///< [parts, 3, channels]: the count, the distances and their squares

  FOVEA_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const RowTiling::Place place = tiling.place_of(block);
    float count = 0;
    Floats<width> distances{};
    Floats<width> squares{};
    if (place.has_work) {
      const Floats<width> origin = valid.has(0) ? load_floats<width>(input + place.channel) : Floats<width>{};
      if (place.part == 0 && place.lane == 0)
        unrolled<width>([&](int index) { store_one(origins + place.channel + index, origin[index]); });
      const auto fetch = [&](int64_t, int64_t offset) { return load<width>(input + offset); };
      tiling.for_each_row<4>(place, fetch, [&](int64_t row, int64_t, const Packed& values) {
        if (!valid.has(row)) return;
        ++count;
        unrolled<width>([&](int index) {
          const float distance = widened(values[index]) - origin[index];
          distances[index] += distance;
          squares[index] += distance * distance;
        });
      });
    }
    Floats<width> counts;
    unrolled<width>([&](int index) { counts[index] = count; });
    float* own = by_part + place.part * 3 * tiling.channels;
    store_column_sums(tiling, block, shared, counts, own);
    store_column_sums(tiling, block, shared, distances, own + tiling.channels);
    store_column_sums(tiling, block, shared, squares, own + 2 * tiling.channels);
  }
};

/// Stores a channel's moments, and moves the running statistics toward them.
struct MomentsOutput {
  float* moments;       ///< [3, channels]: the count, the mean and the biased variance
  float* running_mean;  ///< null leaves both alone
  float* running_variance;
  float momentum;
  int channels;

  FOVEA_PORTABLE void store(int channel, float count, float mean, float variance) const {
    store_one(moments + channel, count);
    store_one(moments + channels + channel, mean);
    store_one(moments + 2 * channels + channel, variance);
    if (running_mean == nullptr || count <= 1) return;
    const auto move = [&](float* running, float toward) {
      const float before = load_one(running);
      store_one(running, before + momentum * (toward - before));
    };
    move(running_mean + channel, mean);
    move(running_variance + channel, variance * count / (count - 1));
  }
};

struct MomentsOfDistances {
  const float* origins;
  MomentsOutput output;

  FOVEA_PORTABLE void operator()(int channel, const float* totals) const {
    const float divisor = greater(totals[0], 1.0F);
    const float distance = totals[1] / divisor;
    const float variance = totals[2] / divisor - distance * distance;
    output.store(channel, totals[0], load_one(origins + channel) + distance, variance < 0 ? 0 : variance);
  }
};

using FinishMoments = TotalOverParts<3, MomentsOfDistances>;

/// One channel's moments over all ranks.
struct MergeMoments {
  const float* by_rank;  ///< [ranks, 3, channels]
  int ranks;
  MomentsOutput output;

  FOVEA_PORTABLE void operator()(int64_t index) const {
    const auto channel = static_cast<int>(index);
    const auto moment = [&](int rank, int which) {
      return load_one(by_rank + (rank * 3 + which) * output.channels + channel);
    };
    float count = 0;
    float sum = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      count += moment(rank, 0);
      sum += moment(rank, 0) * moment(rank, 1);
    }
    const float mean = sum / greater(count, 1.0F);
    float squares = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const float distance = moment(rank, 1) - mean;
      squares += moment(rank, 0) * (moment(rank, 2) + distance * distance);
    }
    output.store(channel, count, mean, squares / greater(count, 1.0F));
  }
};

}  // namespace fovea::kernels

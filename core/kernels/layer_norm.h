#pragma once

#include <fovea/core/kernels/packs.h>

namespace fovea::kernels {

/// How blocks share out rows that are normalised one by one. A group of up to a warp of threads holds a whole row in
/// its registers, `PacksEach` packs a thread, so each row is read once.
struct RowGroups {
  static constexpr int pack_width = 4;

  int64_t rows;
  int width;
  int lanes;  ///< threads in a group, a power of two
  int blocks;

  static RowGroups of(int64_t rows, int width, int packs_each) {
    constexpr int64_t most_blocks = 1024;
    constexpr int64_t least_rows_a_group = 4;
    int lanes = 1;
    while (lanes * packs_each * pack_width < width) lanes *= 2;
    const int64_t blocks = lesser(divided_up(rows, least_rows_a_group * (threads_per_block / lanes)), most_blocks);
    return {.rows = rows, .width = width, .lanes = lanes, .blocks = static_cast<int>(blocks)};
  }

  FOVEA_PORTABLE int groups() const { return threads_per_block / lanes; }
  FOVEA_PORTABLE int column_of(const Block& block, int turn) const {
    return (turn * lanes + block.thread % lanes) * pack_width;
  }

  /// Calls `visit(row)`, also for a few rows past the last, since a warp's threads must shuffle together.
  template <class Visit>
  FOVEA_PORTABLE void for_each_row(const Block& block, const Visit& visit) const {
    for (int64_t first = block.index * groups(); first < rows; first += blocks * groups())
      visit(first + block.thread / lanes);
  }

  /// Calls `visit(turn, column)` for this thread's packs of a row.
  template <int PacksEach, class Visit>
  FOVEA_PORTABLE void for_each_pack(const Block& block, int64_t row, const Visit& visit) const {
    unrolled<PacksEach>([&](int turn) {
      if (row < rows && column_of(block, turn) < width) visit(turn, column_of(block, turn));
    });
  }

  FOVEA_PORTABLE float mean_of(const Block& block, float own_sum) const {
    return block.sum_over_lanes(own_sum, lanes) / static_cast<float>(width);
  }
};

/// A factor for each sample's rows, such as stochastic depth draws.
struct SampleFactors {
  const float* factors;  ///< null for ones
  int64_t rows_a_sample;

  FOVEA_PORTABLE float of(int64_t row) const {
    return factors != nullptr ? load_one(factors + row / rows_a_sample) : 1;
  }
};

/// With a `branch`, it first adds that to an FP32 input, and also stores the sum.
template <class Input, class Output, int PacksEach>
struct NormalizeRows {
  using Shared = NothingShared;
  static constexpr int pack = RowGroups::pack_width;

  RowGroups groups;
  const Input* input;
  const Output* branch;
  SampleFactors branch_factors;
  const float* weight;
  const float* bias;
  float eps;
  Input* with_branch;
  Output* output;
  float* statistics;  ///< [rows, 2]: the mean and the inverse deviation

  FOVEA_PORTABLE void operator()(const Block& block, Shared&) const {
    groups.for_each_row(block, [&](int64_t row) {
      const auto each_pack = [&](const auto& visit) { groups.for_each_pack<PacksEach>(block, row, visit); };
      Floats<pack> values[PacksEach] = {};
      each_pack([&](int turn, int column) { values[turn] = load_floats<pack>(input + row * groups.width + column); });
      if (branch != nullptr && row < groups.rows) {
        const float factor = branch_factors.of(row);
        each_pack([&](int turn, int column) {
          const Floats<pack> added = load_floats<pack>(branch + row * groups.width + column);
          unrolled<pack>([&](int index) { values[turn][index] += factor * added[index]; });
        });
        each_pack([&](int turn, int column) { store_floats(with_branch + row * groups.width + column, values[turn]); });
      }
      float sum = 0;
      each_pack([&](int turn, int) { unrolled<pack>([&](int index) { sum += values[turn][index]; }); });
      const float mean = groups.mean_of(block, sum);
      float squares = 0;
      each_pack([&](int turn, int) {
        unrolled<pack>([&](int index) {
          values[turn][index] -= mean;
          squares += values[turn][index] * values[turn][index];
        });
      });
      const float inverse_deviation = 1 / sqrtf(groups.mean_of(block, squares) + eps);
      each_pack([&](int turn, int column) {
        const Floats<pack> weights = load<pack>(weight + column);
        Floats<pack> results = load<pack>(bias + column);
        unrolled<pack>([&](int index) { results[index] += values[turn][index] * inverse_deviation * weights[index]; });
        store_floats(output + row * groups.width + column, results);
        if (column == 0) store_floats(statistics + 2 * row, Floats<2>{{mean, inverse_deviation}});
      });
    });
  }
};

/// The gradients of the input and of the parameters in one pass.
template <class Input, class Output, int PacksEach>
struct NormalizeRowsBackward {
  static constexpr int pack = RowGroups::pack_width;
  struct Shared {
    Floats<pack> packs[threads_per_block];
  };

  RowGroups groups;
  const Output* gradient;
  const Input* sum_gradient;  ///< of the input with its branch; may be null, as may `branch_gradient`
  SampleFactors branch_factors;
  const Input* input;  ///< with its branch
  const float* weight;
  const float* statistics;
  Input* input_gradient;
  Output* branch_gradient;
  float* by_block;  ///< [blocks, 2, width]: the gradients of the weight and of the bias

  FOVEA_PORTABLE void operator()(const Block& block, Shared& shared) const {
    Floats<pack> of_weight[PacksEach] = {};
    Floats<pack> of_bias[PacksEach] = {};
    groups.for_each_row(block, [&](int64_t row) {
      const auto each_pack = [&](const auto& visit) { groups.for_each_pack<PacksEach>(block, row, visit); };
      const Floats<2> moments = row < groups.rows ? load<2>(statistics + 2 * row) : Floats<2>{};
      Floats<pack> normal[PacksEach] = {};
      Floats<pack> inner[PacksEach] = {};
      each_pack([&](int turn, int column) {
        normal[turn] = load_floats<pack>(input + row * groups.width + column);
        inner[turn] = load_floats<pack>(gradient + row * groups.width + column);
      });
      float plain = 0;
      float weighted = 0;
      each_pack([&](int turn, int column) {
        const Floats<pack> weights = load<pack>(weight + column);
        unrolled<pack>([&](int index) {
          normal[turn][index] = (normal[turn][index] - moments[0]) * moments[1];
          of_weight[turn][index] += inner[turn][index] * normal[turn][index];
          of_bias[turn][index] += inner[turn][index];
          inner[turn][index] *= weights[index];
          plain += inner[turn][index];
          weighted += inner[turn][index] * normal[turn][index];
        });
      });
      plain = groups.mean_of(block, plain);
      weighted = groups.mean_of(block, weighted);
      each_pack([&](int turn, int column) {
        const auto passed =
            sum_gradient != nullptr ? load_floats<pack>(sum_gradient + row * groups.width + column) : Floats<pack>{};
        unrolled<pack>([&](int index) {
          inner[turn][index] =
              passed[index] + (inner[turn][index] - plain - normal[turn][index] * weighted) * moments[1];
        });
      });
      const float factor = row < groups.rows ? branch_factors.of(row) : 0;
      each_pack([&](int turn, int column) {
        store_floats(input_gradient + row * groups.width + column, inner[turn]);
        unrolled<pack>([&](int index) { inner[turn][index] *= factor; });
        if (branch_gradient != nullptr) store_floats(branch_gradient + row * groups.width + column, inner[turn]);
      });
    });
    float* own = by_block + 2 * block.index * groups.width;
    unrolled<PacksEach>([&](int turn) {
      store_sums_over_groups(block, shared, of_weight[turn], turn, own);
      store_sums_over_groups(block, shared, of_bias[turn], turn, own + groups.width);
    });
  }

  FOVEA_PORTABLE void store_sums_over_groups(const Block& block, Shared& shared, const Floats<pack>& own, int turn,
                                             float* sums) const {
    shared.packs[block.thread] = own;
    block.wait_for_all();
    const int column = turn * groups.lanes * pack + block.thread;
    if (block.thread < groups.lanes * pack && column < groups.width) {
      float sum = 0;
      for (int group = 0; group < groups.groups(); ++group)
        sum += shared.packs[group * groups.lanes + block.thread / pack][block.thread % pack];
      store_one(sums + column, sum);
    }
    block.wait_for_all();
  }
};

}  // namespace fovea::kernels

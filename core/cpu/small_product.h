#pragma once

#include <algorithm>
#include <array>

#include <fovea/core/cpu/lanes.h>

namespace fovea::cpu {

/// Memory that will be wanted after a product. Arithmetic leaves the memory idle, so the product fetches it meanwhile.
class Upcoming {
 public:
  template <class Number>
  void add(const Number* first, int64_t count) {
    if (first != nullptr && count > 0)
      ranges_.at(size_++) = {reinterpret_cast<const char*>(first), reinterpret_cast<const char*>(first + count)};
  }

  FOVEA_INLINE void fetch_lines(int64_t lines) {
    if (size_ == 0) return;
    auto& [next, end] = ranges_[size_ - 1];
    const char* stop = next + std::min<int64_t>(lines * 64, end - next);
    for (const char* line = next; line < stop; line += 64) __builtin_prefetch(line, 0, 2);
    next = stop;
    size_ -= stop == end ? 1 : 0;
  }

 private:
  std::array<std::pair<const char*, const char*>, 4> ranges_;
  size_t size_ = 0;
};

/// product[rows][columns] (+)= left[rows][depth] * right[depth][columns] on one thread, for matrices that fit its
/// cache. Rows and columns are multiples of 8. With `LeftIsTransposed`, `left` is stored as [depth][rows].
template <class Number, bool LeftIsTransposed>
struct SmallProduct {
  const Number* left;
  int64_t left_pitch;
  const Number* right;
  int64_t right_pitch;
  Number* product;
  int64_t product_pitch;
  int64_t rows, depth, columns;
  bool adds;

  /// A panel of `right`, two vectors wide, stays in the first cache while all rows pass it.
  void run(Upcoming& upcoming) const {
    constexpr int64_t most_depth = 256;
    const int64_t chunks = (depth + most_depth - 1) / most_depth;
    vectorized<Number>([&]<class L>(L) FOVEA_INLINE {
      const SmallProduct own = *this;  // a copy, which no store can alias
      for (int64_t chunk = 0; chunk < chunks; ++chunk) {
        const int64_t first = own.depth * chunk / chunks;
        const int64_t end = own.depth * (chunk + 1) / chunks;
        int64_t column = 0;
        for (; column + 2 * L::count <= own.columns; column += 2 * L::count)
          own.template wide_panel<L>(column, first, end, upcoming);
        for (; column < own.columns; column += std::min(L::count, 8)) {
          for (int64_t row = 0; row < own.rows; row += 8)
            own.template tile<Lanes<Number, std::min(L::count, 8)>, 8, 1>(row, column, first, end);
        }
      }
    });
  }

 private:
  /// Its sums take three quarters of the registers.
  template <class L>
  FOVEA_INLINE void wide_panel(int64_t column, int64_t first, int64_t end, Upcoming& upcoming) const {
    constexpr int tile_rows = L::count == 16 ? 12 : 6;
    int64_t row = 0;
    for (; row < rows / 12 * 12; row += tile_rows) {
      upcoming.fetch_lines(std::min<int64_t>((end - first) / 4, 12));
      tile<L, tile_rows, 2>(row, column, first, end);
    }
    for (; row < rows; row += 4) tile<L, 4, 2>(row, column, first, end);
  }

  template <class L, int Rows, int Across>
  FOVEA_INLINE void tile(int64_t row, int64_t column, int64_t first, int64_t end) const {
    const int64_t row_step = LeftIsTransposed ? 1 : left_pitch;
    const int64_t depth_step = LeftIsTransposed ? left_pitch : 1;
    std::array<typename L::Vector, Rows * Across> sums{};
    const Number* factors = left + row * row_step + first * depth_step;
    const Number* terms = right + first * right_pitch + column;
    for (int64_t step = first; step < end; ++step, factors += depth_step, terms += right_pitch) {
#pragma GCC unroll 24
      for (int index = 0; index < Rows * Across; ++index)
        sums[index] += factors[index / Across * row_step] * L::load(terms + index % Across * L::count);
    }
#pragma GCC unroll 24
    for (int index = 0; index < Rows * Across; ++index) {
      Number* to = product + (row + index / Across) * product_pitch + column + index % Across * L::count;
      L::store(to, adds || first > 0 ? L::load(to) + sums[index] : sums[index]);
    }
  }
};

}  // namespace fovea::cpu

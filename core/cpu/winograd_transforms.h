#pragma once

#include <array>

#include <fovea/core/cpu/lanes.h>

namespace fovea::cpu::winograd {

// Lavin and Gray's F(4 x 4, 3 x 3), interpolating at 0, +-a, +-b and infinity. These points round less than 1 and 2 do.
inline constexpr double a = 0.625;
inline constexpr double b = 1.5;

template <class Number, class Vector>
struct Transforms {
  template <size_t Size>
  using Line = std::array<Vector, Size>;
  static constexpr Number a1 = a, a2 = a * a, a3 = a * a * a, b1 = b, b2 = b * b, b3 = b * b * b;
  /// One over the product of each point's distances from the others.
  static constexpr Number at_0 = 1 / (a * a * b * b), at_a = 0.5 / (a * a * (a * a - b * b)),
                          at_b = 0.5 / (b * b * (b * b - a * a));

  FOVEA_INLINE static Line<6> of_input(const Line<6>& x) {
    const Vector even_a = x[4] - b2 * x[2], odd_a = x[3] - b2 * x[1];
    const Vector even_b = x[4] - a2 * x[2], odd_b = x[3] - a2 * x[1];
    return {a2 * b2 * x[0] + (x[4] - (a2 + b2) * x[2]),
            even_a + a1 * odd_a,
            even_a - a1 * odd_a,
            even_b + b1 * odd_b,
            even_b - b1 * odd_b,
            a2 * b2 * x[1] + (x[5] - (a2 + b2) * x[3])};
  }

  FOVEA_INLINE static Line<6> of_filter(const Line<3>& w) {
    const Vector even_a = w[0] + a2 * w[2], even_b = w[0] + b2 * w[2];
    return {at_0 * w[0],
            at_a * (even_a + a1 * w[1]),
            at_a * (even_a - a1 * w[1]),
            at_b * (even_b + b1 * w[1]),
            at_b * (even_b - b1 * w[1]),
            w[2]};
  }

  FOVEA_INLINE static Line<4> to_output(const Line<6>& m) {
    const Vector sum_a = m[1] + m[2], gap_a = m[1] - m[2], sum_b = m[3] + m[4], gap_b = m[3] - m[4];
    return {m[0] + sum_a + sum_b, a1 * gap_a + b1 * gap_b, a2 * sum_a + b2 * sum_b, a3 * gap_a + (b3 * gap_b + m[5])};
  }

  /// The transpose of `to_output`.
  FOVEA_INLINE static Line<6> of_gradient(const Line<4>& g) {
    const Vector even_a = g[0] + a2 * g[2], odd_a = g[1] + a2 * g[3];
    const Vector even_b = g[0] + b2 * g[2], odd_b = g[1] + b2 * g[3];
    return {g[0], even_a + a1 * odd_a, even_a - a1 * odd_a, even_b + b1 * odd_b, even_b - b1 * odd_b, g[3]};
  }

  /// The transpose of `of_filter`.
  FOVEA_INLINE static Line<3> to_filter(const Line<6>& u) {
    const Vector sum_a = at_a * (u[1] + u[2]), sum_b = at_b * (u[3] + u[4]);
    return {at_0 * u[0] + sum_a + sum_b, at_a * a1 * (u[1] - u[2]) + at_b * b1 * (u[3] - u[4]),
            a2 * sum_a + (b2 * sum_b + u[5])};
  }

  /// Applies `Transform`, from `In` values to `Out`, along the rows of a square and then down its columns.
  template <size_t In, size_t Out, Line<Out> (*Transform)(const Line<In>&), class Read, class Write>
  FOVEA_INLINE static void both_ways(const Read& read, const Write& write) {
    std::array<Line<Out>, In> rows;
#pragma GCC unroll 6
    for (size_t y = 0; y < In; ++y) {
      Line<In> row;
#pragma GCC unroll 6
      for (size_t x = 0; x < In; ++x) row[x] = read(static_cast<int64_t>(y), static_cast<int64_t>(x));
      rows[y] = Transform(row);
    }
#pragma GCC unroll 6
    for (size_t x = 0; x < Out; ++x) {
      Line<In> column;
#pragma GCC unroll 6
      for (size_t y = 0; y < In; ++y) column[y] = rows[y][x];
      const Line<Out> result = Transform(column);
#pragma GCC unroll 6
      for (size_t y = 0; y < Out; ++y) write(static_cast<int64_t>(y), static_cast<int64_t>(x), result[y]);
    }
  }
};

}  // namespace fovea::cpu::winograd

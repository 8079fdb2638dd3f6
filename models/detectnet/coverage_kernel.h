#pragma once

#include <fovea/core/kernels/portable.h>

namespace fovea::kernels {

/// DetectNet's targets for one cell of one class. Boxes are drawn in their order, as ellipses: each first erases what
/// its dead zone covers at least as much as the cell's present owner does, and then claims what it covers itself.
struct Coverage {
  static constexpr int samples = 4;  ///< a side of each cell

  const float*
      ellipses;  ///< [images, rows, 6], in cells: the centre, the radii and the dead zone's radii, each x then y
  const int64_t* labels;  ///< [images, rows]
  float* coverage;        ///< [images, classes, height, width]
  int64_t* owners;        ///< likewise: the row that covers the cell, or 0 where none does
  int64_t rows, classes, height, width;

  FOVEA_PORTABLE static int samples_inside(const float* centre, const float* radii, int64_t column, int64_t row) {
    const float left = static_cast<float>(column) - centre[0];
    const float top = static_cast<float>(row) - centre[1];
    if (left > radii[0] || left + 1 < -radii[0] || top > radii[1] || top + 1 < -radii[1]) return 0;
    int inside = 0;
    for (int down = 0; down < samples; ++down) {
      for (int across = 0; across < samples; ++across) {
        const float x = (left + (static_cast<float>(across) + 0.5F) / samples) / radii[0];
        const float y = (top + (static_cast<float>(down) + 0.5F) / samples) / radii[1];
        inside += x * x + y * y <= 1 ? 1 : 0;
      }
    }
    return inside;
  }

  FOVEA_PORTABLE void operator()(int64_t index) const {
    const int64_t plane = index / (width * height);
    const int64_t first = plane / classes * rows;
    int covered = 0;
    int64_t owner = 0;
    for (int64_t row = 0; row < rows; ++row) {
      if (labels[first + row] != plane % classes) continue;
      const float* ellipse = ellipses + 6 * (first + row);
      const int dead = samples_inside(ellipse, ellipse + 4, index % width, index / width % height);
      if (dead == 0 || dead < covered) continue;
      covered = samples_inside(ellipse, ellipse + 2, index % width, index / width % height);
      owner = covered > 0 ? row : 0;
    }
    coverage[index] = static_cast<float>(covered) / (samples * samples);
    owners[index] = owner;
  }
};

}  // namespace fovea::kernels

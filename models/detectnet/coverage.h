#pragma once

#include <ATen/ATen.h>

namespace fovea {

/// Both are [batch, classes, height, width].
struct CoveredCells {
  at::Tensor coverage;  ///< float: the share of the cell inside its owner's ellipse
  at::Tensor owners;    ///< int64: the row that covers the cell, or 0 where none does
};

/// Draws ellipses with dead zones on a grid, row after row, as the operator fovea::cover_cells. `ellipses` is [batch,
/// rows, 6], in cells: the centre, the radii and the dead zone's radii, each x then y. `labels` is [batch, rows]; a
/// negative one draws nothing.
CoveredCells cover_cells(const at::Tensor& ellipses, const at::Tensor& labels, int64_t classes, int64_t height,
                         int64_t width);

}  // namespace fovea

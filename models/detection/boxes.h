#pragma once

// Box arithmetic on tensors whose last dimension is left, top, right, bottom. None of it runs in half precision.

#include <ATen/ATen.h>

namespace fovea {

at::Tensor box_areas(const at::Tensor& boxes);

/// [..., m, n]: the area that each of `first`, [..., m, 4], shares with each of `second`, [..., n, 4].
at::Tensor shared_areas(const at::Tensor& first, const at::Tensor& second);

at::Tensor clip_boxes(const at::Tensor& boxes, int64_t height, int64_t width);

/// Whether both sides are at least `size`.
at::Tensor is_at_least(const at::Tensor& boxes, double size);

/// A box as the shift of its centre and the logarithm of its size, relative to an anchor and times `weights`.
struct BoxCoder {
  std::array<double, 4> weights{1, 1, 1, 1};

  at::Tensor encode(const at::Tensor& boxes, const at::Tensor& anchors) const;
  at::Tensor decode(const at::Tensor& codes, const at::Tensor& anchors) const;
};

/// Where a feature map's anchors lie, in input pixels.
struct AnchorGrid {
  int64_t rows;
  int64_t columns;
  double step_y;
  double step_x;
  double offset;  ///< of the first centre, in steps
};

/// [rows * columns * anchors, 4], from `sizes`, [anchors, 2]: each cell's widths and heights.
at::Tensor grid_anchors(const at::Tensor& sizes, const AnchorGrid& grid);

/// From a head's [batch, anchors * width, rows, columns] to [batch, rows * columns * anchors, width], in at least FP32.
at::Tensor by_anchor(const at::Tensor& map, int64_t width);

}  // namespace fovea

#pragma once

// Box arithmetic on tensors whose last dimension is left, top, right, bottom. None of it runs in half precision.

#include <ATen/ATen.h>

namespace fovea {

at::Tensor box_areas(const at::Tensor& boxes);

/// [..., m, n]: the area that each of `first`, [..., m, 4], shares with each of `second`, [..., n, 4].
at::Tensor shared_areas(const at::Tensor& first, const at::Tensor& second);

at::Tensor clip_boxes(const at::Tensor& boxes, int64_t height, int64_t width);

/// It also takes widths and heights, [..., 2].
at::Tensor scale_boxes(const at::Tensor& boxes, double along_y, double along_x);

/// Whether both sides are at least `size`.
at::Tensor is_at_least(const at::Tensor& boxes, double size);

/// A box as the shift of its centre and the logarithm of its size, relative to an anchor and times `weights`.
struct BoxCoder {
  std::array<double, 4> weights{1, 1, 1, 1};

  at::Tensor encode(const at::Tensor& boxes, const at::Tensor& anchors) const;
  at::Tensor decode(const at::Tensor& codes, const at::Tensor& anchors) const;
};

/// [rows * columns * anchors, 4], from the widths and heights of a cell's anchors, [anchors, 2], and the centres of the
/// rows and the columns.
at::Tensor grid_anchors(const at::Tensor& sizes, const at::Tensor& y, const at::Tensor& x);

/// From a head's [batch, anchors * width, rows, columns] to [batch, rows * columns * anchors, width], in at least FP32.
at::Tensor by_anchor(const at::Tensor& map, int64_t width);

}  // namespace fovea

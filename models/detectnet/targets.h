#pragma once

#include <fovea/core/model/box_targets.h>
#include <fovea/models/detectnet/options.h>

namespace fovea {

using experimental::CoverageOptions;

// DeepStream's built-in parser assumes all three.
inline constexpr int64_t detectnet_stride = 16;
inline constexpr double detectnet_box_scale = 35;
inline constexpr double detectnet_box_offset = 0.5;

/// Each is [batch, classes, height, width] unless it says otherwise.
struct GridTargets {
  at::Tensor coverage;
  at::Tensor codes;        ///< [batch, classes, 4, height, width]: from each cell's corner to its object's edges
  at::Tensor box_weights;  ///< the coverage over its object's size, so that small objects count as large ones do
  at::Tensor counts;       ///< bool: false for uncovered cells in an ignored region
};

/// [classes, 6]: each class's CoverageOptions, as `rasterize` takes them.
at::Tensor coverage_table(const std::vector<CoverageOptions>& classes);

/// Objects are drawn in the order of their lower edges, so that the nearer hide the farther.
GridTargets rasterize(const BoxTargets& targets, const at::Tensor& table, int64_t height, int64_t width);

/// [batch, rows], bool: whether `rasterize` leaves an object any cell.
at::Tensor keeps_a_cell(const BoxTargets& targets, const at::Tensor& table, int64_t height, int64_t width);

/// The boxes, in input pixels, that `codes` stand for. Both are [..., 4, height, width].
at::Tensor decode_grid(const at::Tensor& codes);

}  // namespace fovea

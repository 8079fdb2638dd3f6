#include <fovea/core/ops/selection.h>
#include <fovea/models/detectnet/coverage.h>
#include <fovea/models/detectnet/targets.h>

namespace fovea {

namespace {

/// [4, height, width]: x, y, x, y of a point `offset` pixels into each cell.
at::Tensor cell_points(int64_t height, int64_t width, double offset, const at::TensorOptions& options) {
  const at::Tensor x = (at::arange(width, options) * detectnet_stride + offset).expand({height, width});
  const at::Tensor y = (at::arange(height, options) * detectnet_stride + offset).unsqueeze(1).expand({height, width});
  return at::stack({x, y, x, y});
}

/// [4, 1, 1]: codes are positive inside the box, so those of the left and top edges count backwards.
at::Tensor edge_directions(const at::TensorOptions& options) {
  return (at::arange(4, options) - 1.5).sign().view({4, 1, 1});
}

/// [batch, rows, 6], as `cover_cells` takes them.
at::Tensor ellipses_of(const at::Tensor& boxes, const at::Tensor& settings) {
  const auto corners = (boxes / detectnet_stride).chunk(2, 2);
  const auto setting = settings.split_with_sizes({2, 2, 1, 1}, 2);
  const at::Tensor centres = corners[0] + setting[0] * (corners[1] - corners[0]);
  const at::Tensor reach = at::minimum(centres - corners[0], corners[1] - centres);
  at::Tensor radii = (setting[1] * reach).clamp_min(0.1);
  radii = radii * (setting[2] / radii.amin(2, true)).clamp_min(1);
  return at::cat({centres, radii, at::maximum(radii, (1 - setting[3]) * radii + setting[3] * reach)}, 2);
}

/// The objects in the order in which they are drawn, with their ellipses.
struct DrawingOrder {
  DrawingOrder(const BoxTargets& targets, const at::Tensor& table) {
    const at::Tensor unsorted = targets.safe_boxes(table.scalar_type());
    rows = unsorted.select(2, 3).argsort(/*stable=*/true, 1);
    boxes = take_rows(unsorted, rows);
    labels = take_rows(targets.labels, rows);
    ellipses = ellipses_of(boxes, table.index_select(0, labels.clamp_min(0).flatten()).view({labels.size(0), -1, 6}));
  }

  at::Tensor rows, boxes, labels, ellipses;
};

}  // namespace

at::Tensor coverage_table(const std::vector<CoverageOptions>& classes) {
  std::vector<double> values;
  for (const CoverageOptions& own : classes)
    values.insert(values.end(),
                  {own.center[0], own.center[1], own.radius[0], own.radius[1], own.min_radius, own.dead_zone});
  return at::tensor(values, at::kDouble).to(at::kFloat).view({-1, 6});
}

GridTargets rasterize(const BoxTargets& targets, const at::Tensor& table, int64_t height, int64_t width) {
  const auto [rows, boxes, labels, ellipses] = DrawingOrder(targets, table);
  const int64_t batch = labels.size(0);
  const auto [coverage, owners] = cover_cells(ellipses, labels, table.size(0), height, width);

  const at::Tensor owned =
      take_rows(boxes, owners.flatten(1)).view({batch, -1, height, width, 4}).permute({0, 1, 4, 2, 3});
  const at::Tensor codes = (owned - cell_points(height, width, detectnet_box_offset, boxes.options())) *
                           edge_directions(boxes.options()) / detectnet_box_scale;
  const at::Tensor sizes = (4 * ellipses.select(2, 2) * ellipses.select(2, 3)).clamp_min(1);

  const at::Tensor centres = cell_points(height, width, detectnet_stride / 2.0, boxes.options());
  const at::Tensor inside =
      ((boxes.view({batch, -1, 4, 1, 1}) - centres) * edge_directions(boxes.options()) >= 0).all(2);
  const at::Tensor ignored = (inside & (labels == ignored_row).view({batch, -1, 1, 1})).any(1, true);
  return {.coverage = coverage,
          .codes = codes,
          .box_weights = coverage / take_rows(sizes, owners.flatten(1)).view_as(coverage),
          .counts = (coverage > 0) | ~ignored};
}

at::Tensor keeps_a_cell(const BoxTargets& targets, const at::Tensor& table, int64_t height, int64_t width) {
  const DrawingOrder order(targets, table);
  const auto [coverage, owners] = cover_cells(order.ellipses, order.labels, table.size(0), height, width);
  return at::zeros_like(order.rows, coverage.options())
             .scatter_add_(1, take_rows(order.rows, owners.flatten(1)), coverage.flatten(1)) > 0;
}

at::Tensor decode_grid(const at::Tensor& codes) {
  return cell_points(codes.size(-2), codes.size(-1), detectnet_box_offset, codes.options()) +
         codes * detectnet_box_scale * edge_directions(codes.options());
}

}  // namespace fovea

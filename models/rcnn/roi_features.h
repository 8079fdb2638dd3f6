#pragma once

#include <fovea/core/ops/conv_block.h>
#include <fovea/core/ops/live_rows.h>
#include <fovea/core/ops/roi_pooler.h>
#include <fovea/models/rcnn/options.h>

namespace fovea {

using experimental::ConvBlock;
using experimental::PoolingOptions;

/// [batch * count]: the image of each row of `boxes`, [batch, count, 4].
at::Tensor images_of_rows(const at::Tensor& boxes);

/// `levels` with -1, which RoIAlign passes over, in the padded rows.
at::Tensor without_padding(const at::Tensor& levels, const LiveRows& rows);

/// The pyramid's levels, ready to be pooled.
struct Pyramid {
  RoiPooler maps;
  std::vector<int64_t> strides;
  PoolingOptions options;

  /// [live rows, channels, size, size]. `boxes` is [batch, count, 4]; each reads the level that suits its size.
  at::Tensor pool(const at::Tensor& boxes, const LiveRows& rows, int64_t size) const;
};

/// 3x3 convolutions on pooled RoIs.
class RoiTower : public Sequence {
 public:
  RoiTower(int64_t channels, const std::vector<int64_t>& widths, bool batch_norm);

  at::Tensor forward_valid(at::Tensor features, const at::Tensor& valid);
  int64_t width() const { return width_; }

 private:
  std::vector<std::shared_ptr<ConvBlock>> blocks_;
  int64_t width_;
};

}  // namespace fovea

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/ops/resize.h>
#include <fovea/models/backbones/block_backbone.h>

namespace fovea {

void BlockBackbone::freeze_stages(int64_t count) {
  if (std::cmp_greater(count, by_block_.size()))
    throw InputError(fmt::format("model.freeze is {}, but the backbone has {} blocks", count, by_block_.size()));
  for (const std::vector<at::Tensor>& block : std::span(by_block_).first(count)) {
    for (const at::Tensor& parameter : block) parameter.set_requires_grad(false);
  }
}

void BlockBackbone::limit_stride(int64_t stride) {
  for (FeatureShape& shape : shapes_) shape.stride = std::min(shape.stride, stride);
}

std::vector<at::Tensor> BlockBackbone::at_their_strides(std::vector<at::Tensor> maps, int64_t height,
                                                        int64_t width) const {
  for (size_t level = 0; level < maps.size(); ++level) {
    const auto cells = [stride = shapes_[level].stride](int64_t pixels) { return (pixels + stride - 1) / stride; };
    maps[level] = resize_bilinear(maps[level], cells(height), cells(width));
  }
  return maps;
}

}  // namespace fovea

#include <fovea/core/ops/resize.h>
#include <fovea/models/rcnn/fpn.h>

namespace fovea {

Fpn::Fpn(const std::vector<FeatureShape>& backbone, const FpnOptions& options) {
  const auto add_block = [&](Sequence& blocks, const ConvShape& shape) {
    auto block = blocks.append<ConvBlock>(shape, options.batch_norm, Activation::none);
    block->convolution->weight.detach().normal_(
        0, 1 / std::sqrt(shape.in * shape.kernel * shape.kernel));  // no ReLU follows
    return block;
  };
  const auto laterals = register_module("inner_blocks", std::make_shared<Sequence>());
  const auto outputs = register_module("layer_blocks", std::make_shared<Sequence>());
  for (const FeatureShape& shape : backbone) {
    if (options.single_stride ? &shape != &backbone.back() : shape.stride < options.min_stride) continue;
    strides_.push_back(shape.stride);
    laterals_.push_back(add_block(*laterals, {shape.channels, options.width}));
    outputs_.push_back(add_block(*outputs, {options.width, options.width, 3}));
  }
  if (!options.single_stride) strides_.push_back(2 * strides_.at(strides_.size() - 1));
}

std::vector<at::Tensor> Fpn::forward(std::vector<at::Tensor> maps) {
  maps.erase(maps.begin(), maps.end() - std::ssize(laterals_));
  at::Tensor sum;
  for (size_t level = maps.size(); level-- > 0;) {
    at::Tensor lateral = laterals_[level]->forward(std::exchange(maps[level], {}));
    sum = sum.defined() ? lateral.add_(resize_nearest(sum, lateral.size(2), lateral.size(3))) : lateral;
    maps[level] = outputs_[level]->forward(sum);
  }
  if (strides_.size() > maps.size()) maps.push_back(at::max_pool2d(maps.back(), 1, 2));
  return maps;
}

}  // namespace fovea

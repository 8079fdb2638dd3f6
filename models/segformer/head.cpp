#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/ops/initialization.h>
#include <fovea/core/ops/resized.h>
#include <fovea/models/segformer/head.h>

namespace fovea {

SegFormerHead::SegFormerHead(const std::vector<FeatureShape>& features, int64_t width, double dropout,
                             int64_t classes) {
  const auto projections = register_module("projections", std::make_shared<Sequence>());
  for (const FeatureShape& feature : features) {
    if (feature.stride >= 4) projections_.push_back(projections->append<Linear>(feature.channels, width, 0.02));
  }
  if (projections_.empty())
    throw InputError("SegFormer's head needs a map of stride 4 or more, and the backbone has none");
  fuse_ = register_module("fuse", std::make_shared<Conv2d>(ConvShape{std::ssize(projections_) * width, width}));
  norm_ = register_module("norm", std::make_shared<BatchNorm>(width, Activation::relu));
  dropout_ = register_module("dropout", std::make_shared<Dropout>(dropout, Dropout::Unit::channel));
  output_ = register_module("output", std::make_shared<Conv2d>(ConvShape{.in = width, .out = classes, .bias = true}));
  draw_normal(output_->weight, 0.01);
}

at::Tensor SegFormerHead::forward(const std::vector<at::Tensor>& features) {
  const auto maps = std::span(features).last(projections_.size());
  const at::Tensor fusing = fuse_->weight.flatten(1);
  int64_t end = fusing.size(1);
  at::Tensor fused;
  for (size_t index = 0; index < maps.size(); ++index) {
    const Linear& projection = *projections_[index];
    const int64_t width = projection.weight.size(0);
    end -= width;
    const at::Tensor slice = fusing.narrow(1, end, width);
    const at::Tensor kernel = slice.matmul(projection.weight).unsqueeze(2).unsqueeze(3);
    const at::Tensor part = at::conv2d(maps[index], kernel, slice.matmul(projection.bias));
    fused = fused.defined() ? add_resized(fused, part, Resampling::bilinear) : part;
  }
  return output_->forward(dropout_->forward(norm_->forward(fused)));
}

std::vector<Rename> SegFormerHead::aliases() const {
  std::vector<Rename> renames{{"fuse", "linear_fuse"},    {"fuse", "linear_fuse.conv"}, {"norm", "batch_norm"},
                              {"norm", "linear_fuse.bn"}, {"output", "classifier"},     {"output", "linear_pred"}};
  for (size_t index = 0; index < projections_.size(); ++index) {
    const std::string own = fmt::format("projections.{}", index);
    renames.push_back({own, fmt::format("linear_c.{}.proj", index)});
    renames.push_back({own, fmt::format("linear_projections.{}.proj", index)});
    renames.push_back({own, fmt::format("linear_c{}.proj", index + 1)});
  }
  for (Rename& rename : renames) rename.foreign.insert(0, "decode_head.");
  return renames;
}

}  // namespace fovea

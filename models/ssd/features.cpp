#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/conv_norm_chain.h>
#include <fovea/core/ops/initialization.h>
#include <fovea/models/ssd/features.h>

namespace fovea {

namespace {

class StageFeatures : public SsdFeatures {
 public:
  StageFeatures(Backbone& backbone, bool lite, int64_t min_stride, size_t levels)
      : backbone_maps_(std::ranges::count_if(backbone.feature_shapes(),
                                             [&](const FeatureShape& shape) { return shape.stride >= min_stride; })) {
    if (lite) backbone.use_tap(FeatureTap::last_expansion);
    const std::vector<FeatureShape> shapes = backbone.feature_shapes();
    for (const FeatureShape& shape : std::span(shapes).last(backbone_maps_)) channels_.push_back(shape.channels);
    if (channels_.empty() || channels_.size() > levels) {
      throw InputError(
          fmt::format("the backbone has {} maps from model.min_stride {} on, but model.anchors.scales is for {}",
                      channels_.size(), min_stride, levels),
          "give a scale for each map, and one more");
    }

    const auto extra = register_module("extra", std::make_shared<Sequence>());
    while (channels_.size() < levels) {
      constexpr std::array<int64_t, 4> lite_widths{512, 256, 256, 128};
      const int64_t width = lite ? lite_widths[std::min<size_t>(extra->size(), 3)] : 256;
      const Activation activation = lite ? Activation::relu6 : Activation::relu;
      const auto block = extra->append<detail::ChainedSequence>();
      blocks_.push_back(block);
      block->append_normed(ConvShape{channels_.back(), width / 2}, activation);
      if (lite)
        block->append_normed(
            ConvShape{.in = width / 2, .out = width / 2, .kernel = 3, .stride = 2, .groups = width / 2}, activation);
      block->append_normed(
          lite ? ConvShape{width / 2, width} : ConvShape{.in = width / 2, .out = width, .kernel = 3, .stride = 2},
          activation);
      channels_.push_back(width);
    }
  }

  std::vector<at::Tensor> forward(std::vector<at::Tensor> maps) override {
    maps.erase(maps.begin(), maps.end() - backbone_maps_);
    for (const auto& block : blocks_) maps.push_back(block->forward(maps.back()));
    return maps;
  }

 private:
  int64_t backbone_maps_;
  std::vector<std::shared_ptr<Sequence>> blocks_;
};

class VggFeatures : public SsdFeatures {
 public:
  VggFeatures() : scale_(register_parameter("scale_weight", at::full({512}, 20.0F))) {
    channels_ = {512};
    const auto extra = register_module("extra", std::make_shared<Sequence>());
    const auto add_block = [&](std::initializer_list<ConvShape> shapes) {
      const auto block = blocks_.emplace_back(extra->append<Sequence>());
      for (ConvShape shape : shapes) {
        shape.bias = true;
        const at::Tensor weight = block->append<Conv2d>(shape)->weight;
        const double bound = std::sqrt(6.0 / static_cast<double>((shape.in + shape.out) * shape.kernel * shape.kernel));
        draw_uniform(weight, bound);  // Glorot's
        block->append<Activate>(Activation::relu);
      }
      channels_.push_back(std::rbegin(shapes)->out);
    };
    add_block({{.in = 512, .out = 1024, .kernel = 3, .dilation = 6}, {1024, 1024}});
    add_block({{1024, 256}, {.in = 256, .out = 512, .kernel = 3, .stride = 2}});
    add_block({{512, 128}, {.in = 128, .out = 256, .kernel = 3, .stride = 2}});
    for (int repeat = 0; repeat < 2; ++repeat)
      add_block({{256, 128}, {.in = 128, .out = 256, .kernel = 3, .padded = false}});
  }

  // The map of stride 8 has far larger values than the others, so each of its cells is scaled to a learnt length. The
  // last map is pooled without shrinking.
  std::vector<at::Tensor> forward(std::vector<at::Tensor> maps) override {
    const at::Tensor finest = at_least_float(maps[maps.size() - 2]);
    const at::Tensor lengths = finest.square().sum(1, true).clamp_min(1e-24).sqrt();
    at::Tensor map = at::max_pool2d(maps.back(), 3, 1, 1);
    maps = {scale_.view({1, -1, 1, 1}) * (finest / lengths)};
    for (const auto& block : blocks_) maps.push_back(map = block->forward(map));
    return maps;
  }

 private:
  at::Tensor scale_;
  std::vector<std::shared_ptr<Sequence>> blocks_;
};

}  // namespace

std::shared_ptr<SsdFeatures> make_ssd_features(Backbone& backbone, const experimental::SsdOptions& options) {
  return std::make_shared<StageFeatures>(backbone, options.lite, options.min_stride.value(), options.anchors.levels());
}

std::shared_ptr<SsdFeatures> make_original_ssd_features(Backbone& backbone) {
  if (!backbone.use_tap(FeatureTap::before_pooling))
    throw InputError("SSD reads the backbone 'vgg16' before its poolings, which this program's does not offer",
                     "register it under another name");
  return std::make_shared<VggFeatures>();
}

}  // namespace fovea

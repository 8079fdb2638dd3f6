#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/model/tensors.h>
#include <fovea/models/backbones/inverted_residual.h>
#include <fovea/models/ssd/features.h>

namespace fovea {

namespace {

class StageFeatures : public SsdFeatures {
 public:
  StageFeatures(const Backbone& backbone, bool lite, int64_t min_stride, size_t levels) : min_stride_(min_stride) {
    for (const FeatureShape& shape : backbone.feature_shapes()) {
      if (shape.stride >= min_stride) channels_.push_back(shape.channels);
    }
    if (channels_.empty() || channels_.size() > levels) {
      throw InputError(
          fmt::format("the backbone has {} maps from model.min_stride {} on, but model.anchors.scales is for {}",
                      channels_.size(), min_stride, levels),
          "give a scale for each map, and one more");
    }
    const auto* last_opening = dynamic_cast<const InvertedResidual*>(backbone.stages().back().layers.front().get());
    taps_expansion_ = lite && last_opening != nullptr && channels_.size() > 1;
    if (taps_expansion_) channels_[channels_.size() - 2] = last_opening->expanded_width();

    const auto extra = register_module("extra", std::make_shared<Sequence>());
    while (channels_.size() < levels) {
      constexpr std::array<int64_t, 4> lite_widths{512, 256, 256, 128};
      const int64_t width = lite ? lite_widths[std::min<size_t>(extra->size(), 3)] : 256;
      const Activation activation = lite ? Activation::relu6 : Activation::relu;
      const auto block = blocks_.emplace_back(extra->append<Sequence>());
      block->append<ConvNorm>(ConvShape{channels_.back(), width / 2}, activation);
      if (lite) block->append<ConvNorm>(ConvShape{width / 2, width / 2, 3, 2, width / 2}, activation);
      block->append<ConvNorm>(lite ? ConvShape{width / 2, width} : ConvShape{width / 2, width, 3, 2}, activation);
      channels_.push_back(width);
    }
  }

  std::vector<at::Tensor> forward(const Backbone& backbone, const at::Tensor& images) override {
    std::vector<at::Tensor> maps;
    at::Tensor map = images;
    for (const Backbone::Stage& stage : backbone.stages()) {
      std::span layers(stage.layers);
      if (taps_expansion_ && &stage == &backbone.stages().back()) {
        auto& opening = dynamic_cast<InvertedResidual&>(*layers.front());
        maps.back() = opening.expand(map);
        map = opening.filter_and_project(maps.back());
        layers = layers.subspan(1);
      }
      for (const auto& layer : layers) map = layer->forward(map);
      if (stage.output.stride >= min_stride_) maps.push_back(map);
    }
    for (const auto& block : blocks_) maps.push_back(block->forward(maps.back()));
    return maps;
  }

 private:
  int64_t min_stride_;
  bool taps_expansion_ = false;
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
        at::Tensor weight = block->append<Conv2d>(shape)->weight.detach();
        const double bound = std::sqrt(6.0 / static_cast<double>((shape.in + shape.out) * shape.kernel * shape.kernel));
        weight.uniform_(-bound, bound);  // Glorot's
        block->append<Activate>(Activation::relu);
      }
      channels_.push_back(std::rbegin(shapes)->out);
    };
    add_block({{.in = 512, .out = 1024, .kernel = 3, .dilation = 6}, {1024, 1024}});
    add_block({{1024, 256}, {256, 512, 3, 2}});
    add_block({{512, 128}, {128, 256, 3, 2}});
    for (int repeat = 0; repeat < 2; ++repeat)
      add_block({{256, 128}, {.in = 128, .out = 256, .kernel = 3, .padded = false}});
  }

  // Each stage ends in a pooling, which the paper changes: the third rounds up, and the fifth keeps the size.
  std::vector<at::Tensor> forward(const Backbone& backbone, const at::Tensor& images) override {
    std::vector<at::Tensor> maps;
    at::Tensor map = images;
    for (const Backbone::Stage& stage : backbone.stages()) {
      for (const auto& layer : std::span(stage.layers).first(stage.layers.size() - 1)) map = layer->forward(map);
      if (stage.output.stride == 16) {
        const at::Tensor wide = at_least_float(map);
        maps.push_back(scale_.view({1, -1, 1, 1}) * (wide / wide.square().sum(1, true).clamp_min(1e-24).sqrt()));
      }
      map = stage.output.stride == 32 ? at::max_pool2d(map, 3, 1, 1)
                                      : at::max_pool2d(map, 2, 2, 0, 1, /*ceil_mode=*/stage.output.stride == 8);
    }
    for (const auto& block : blocks_) maps.push_back(map = block->forward(map));
    return maps;
  }

 private:
  at::Tensor scale_;
  std::vector<std::shared_ptr<Sequence>> blocks_;
};

}  // namespace

std::shared_ptr<SsdFeatures> make_ssd_features(const Backbone& backbone, bool lite, int64_t min_stride, size_t levels) {
  return std::make_shared<StageFeatures>(backbone, lite, min_stride, levels);
}

std::shared_ptr<SsdFeatures> make_vgg_ssd_features() { return std::make_shared<VggFeatures>(); }

}  // namespace fovea

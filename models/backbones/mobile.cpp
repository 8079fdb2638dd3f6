#include <fmt/format.h>

#include <fovea/models/backbones/inverted_residual.h>
#include <fovea/models/backbones/mobile.h>

namespace fovea {
namespace {

struct MobilePlan {
  MobileFamily family;
  Activation activation;  ///< of the first and the last convolution
  int64_t stem_width;
  std::vector<InvertedResidualShape> blocks;
  int64_t last_width;
  ClassifierLayout classifier;
  double drop_path = 0;
};

class MobileBackbone : public Backbone {
 public:
  explicit MobileBackbone(const MobilePlan& plan)
      : features_(register_module("features", std::make_shared<Sequence>())), shape_{plan.stem_width, 2} {
    add_convolution({.in = 3, .out = plan.stem_width, .kernel = 3, .stride = 2}, plan.activation, "conv_stem", "bn1");
    const int groups = add_blocks(plan);
    const ConvShape last{shape_.channels, plan.last_width};
    if (plan.family == MobileFamily::mobilenet_v3) {
      add_convolution(last, plan.activation, fmt::format("blocks.{}.0.conv", groups),
                      fmt::format("blocks.{}.0.bn1", groups));
      for (BatchNorm* norm : batch_norms_of(*features_)) norm->eps = 1e-3;
    } else {
      add_convolution(last, plan.activation, "conv_head", "bn2");
    }
    classifier_ = plan.classifier;
    namings_ = {timm_};
  }

  std::vector<at::Tensor> forward(const at::Tensor& images) override {
    if (!taps_expansion_) return Backbone::forward(images);
    std::vector<at::Tensor> maps;
    at::Tensor map = images;
    for (const Stage& stage : stages()) {
      for (const auto& layer : stage.layers) {
        if (layer == last_strided_block_) {
          maps.back() = last_strided_block_->expand(map);
          map = last_strided_block_->filter_and_project(maps.back());
        } else {
          map = layer->forward(map);
        }
      }
      maps.push_back(map);
    }
    return experimental::offer_maps(std::move(maps));
  }

  std::vector<FeatureShape> feature_shapes() const override {
    std::vector<FeatureShape> shapes = Backbone::feature_shapes();
    if (taps_expansion_) shapes[shapes.size() - 2].channels = last_strided_block_->expanded_width();
    return shapes;
  }

  bool use_tap(FeatureTap tap) override {
    if (tap != FeatureTap::last_expansion) return false;
    taps_expansion_ = true;
    return true;
  }

 private:
  std::string last_name() const { return fmt::format("features.{}", features_->size() - 1); }

  void add_convolution(const ConvShape& convolution, Activation activation, const std::string& convolution_in_timm,
                       const std::string& norm_in_timm) {
    shape_.channels = convolution.out;
    add_to_stages(features_->append<ConvNorm>(convolution, activation), shape_);
    timm_.renames.push_back({last_name() + ".0", convolution_in_timm});
    timm_.renames.push_back({last_name() + ".1", norm_in_timm});
  }

  /// Blocks of one output width form a group, which timm always names and torchvision does for EfficientNet.
  /// Returns the number of groups.
  int add_blocks(const MobilePlan& plan) {
    const bool nested = plan.family == MobileFamily::efficientnet;
    std::shared_ptr<Sequence> parent = features_;
    int groups = 0;
    int in_group = 0;
    double depth = 0;
    for (const InvertedResidualShape& block_shape : plan.blocks) {
      if (groups == 0 || block_shape.out != shape_.channels) {
        ++groups;
        in_group = 0;
        if (nested) parent = features_->append<Sequence>();
      }
      const double drop_path = plan.drop_path * depth++ / static_cast<double>(plan.blocks.size());
      const auto block = parent->append<InvertedResidual>(plan.family, shape_.channels, block_shape, drop_path);
      const std::string own = nested ? fmt::format("{}.{}", last_name(), in_group) : last_name();
      for (const Rename& part : block->timm_names()) {
        timm_.renames.push_back(
            {own + "." + part.own, fmt::format("blocks.{}.{}.{}", groups - 1, in_group, part.foreign)});
      }
      ++in_group;
      if (block_shape.stride > 1) last_strided_block_ = block;
      shape_ = {block_shape.out, shape_.stride * block_shape.stride};
      add_to_stages(block, shape_);
    }
    return groups;
  }

  std::shared_ptr<Sequence> features_;
  std::shared_ptr<InvertedResidual> last_strided_block_;
  bool taps_expansion_ = false;
  FeatureShape shape_;
  Naming timm_{"timm"};
};

/// A row of the tables in the MobileNetV2 and EfficientNet papers.
struct RepeatedBlock {
  int64_t expansion, kernel, out, repeats, stride;
};

std::shared_ptr<Backbone> make_from_rows(MobileFamily family, const std::vector<RepeatedBlock>& rows,
                                         double drop_path) {
  const bool efficient = family == MobileFamily::efficientnet;
  MobilePlan plan{.family = family,
                  .activation = efficient ? Activation::silu : Activation::relu6,
                  .stem_width = 32,
                  .last_width = 1280,
                  .classifier = {.dropout = 0.2, .aliases = {{"output", "classifier.1"}, {"output", "classifier"}}},
                  .drop_path = drop_path};
  int64_t in = plan.stem_width;
  for (const RepeatedBlock& row : rows) {
    for (int64_t repeat = 0; repeat < row.repeats; ++repeat) {
      plan.blocks.push_back({.kernel = row.kernel,
                             .expanded = in * row.expansion,
                             .out = row.out,
                             .stride = repeat == 0 ? row.stride : 1,
                             .squeezed = efficient ? in / 4 : 0,
                             .activation = plan.activation});
      in = row.out;
    }
  }
  return std::make_shared<MobileBackbone>(plan);
}

std::shared_ptr<Backbone> make_mobilenet_v3(const std::vector<InvertedResidualShape>& blocks, int64_t hidden_width) {
  const ClassifierLayout classifier{.hidden_widths = {hidden_width},
                                    .activation = Activation::hardswish,
                                    .dropout = 0.2,
                                    .aliases = {{"hidden.0", "classifier.0"},
                                                {"output", "classifier.3"},
                                                {"hidden.0", "conv_head"},
                                                {"output", "classifier"}}};
  return std::make_shared<MobileBackbone>(MobilePlan{.family = MobileFamily::mobilenet_v3,
                                                     .activation = Activation::hardswish,
                                                     .stem_width = 16,
                                                     .blocks = blocks,
                                                     .last_width = 6 * blocks.back().out,
                                                     .classifier = classifier});
}

}  // namespace

std::shared_ptr<Backbone> make_mobilenet_v2() {
  return make_from_rows(MobileFamily::mobilenet_v2,
                        {{1, 3, 16, 1, 1},
                         {6, 3, 24, 2, 2},
                         {6, 3, 32, 3, 2},
                         {6, 3, 64, 4, 2},
                         {6, 3, 96, 3, 1},
                         {6, 3, 160, 3, 2},
                         {6, 3, 320, 1, 1}},
                        0);
}

std::shared_ptr<Backbone> make_efficientnet_b0(double drop_path) {
  return make_from_rows(MobileFamily::efficientnet,
                        {{1, 3, 16, 1, 1},
                         {6, 3, 24, 2, 2},
                         {6, 5, 40, 2, 2},
                         {6, 3, 80, 3, 2},
                         {6, 5, 112, 3, 1},
                         {6, 5, 192, 4, 2},
                         {6, 3, 320, 1, 1}},
                        drop_path);
}

std::shared_ptr<Backbone> make_mobilenet_v3_large(bool reduced) {
  using enum Activation;
  const int64_t tail = reduced ? 80 : 160;
  return make_mobilenet_v3({{3, 16, 16, 1, 0, relu},
                            {3, 64, 24, 2, 0, relu},
                            {3, 72, 24, 1, 0, relu},
                            {5, 72, 40, 2, 24, relu},
                            {5, 120, 40, 1, 32, relu},
                            {5, 120, 40, 1, 32, relu},
                            {3, 240, 80, 2, 0, hardswish},
                            {3, 200, 80, 1, 0, hardswish},
                            {3, 184, 80, 1, 0, hardswish},
                            {3, 184, 80, 1, 0, hardswish},
                            {3, 480, 112, 1, 120, hardswish},
                            {3, 672, 112, 1, 168, hardswish},
                            {5, 672, tail, 2, 168, hardswish},
                            {5, 6 * tail, tail, 1, 6 * tail / 4, hardswish},
                            {5, 6 * tail, tail, 1, 6 * tail / 4, hardswish}},
                           8 * tail);
}

std::shared_ptr<Backbone> make_mobilenet_v3_small() {
  using enum Activation;
  return make_mobilenet_v3({{3, 16, 16, 2, 8, relu},
                            {3, 72, 24, 2, 0, relu},
                            {3, 88, 24, 1, 0, relu},
                            {5, 96, 40, 2, 24, hardswish},
                            {5, 240, 40, 1, 64, hardswish},
                            {5, 240, 40, 1, 64, hardswish},
                            {5, 120, 48, 1, 32, hardswish},
                            {5, 144, 48, 1, 40, hardswish},
                            {5, 288, 96, 2, 72, hardswish},
                            {5, 576, 96, 1, 144, hardswish},
                            {5, 576, 96, 1, 144, hardswish}},
                           1024);
}

}  // namespace fovea

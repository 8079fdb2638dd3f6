#include <fovea/core/train/train_step.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/networks.h>
#include <fovea/models/rcnn/network.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// Like a vision transformer in what matters here: no stages, one map of an odd stride, and an embedding of its own.
class Patches : public Backbone {
 public:
  Patches(int64_t patch, int64_t width)
      : shape_{width, patch},
        embed_(
            register_module("embed", std::make_shared<Conv2d>(ConvShape{
                                         .in = 3, .out = width, .kernel = patch, .stride = patch, .padded = false}))),
        token_(register_module("token", std::make_shared<Linear>(width, token_width, 0.1))) {}

  std::vector<at::Tensor> forward(const at::Tensor& images) override { return {embed_->forward(images)}; }
  std::vector<FeatureShape> feature_shapes() const override { return {shape_}; }
  at::Tensor embedding(const at::Tensor& images) override { return token_->forward(forward(images)[0].amax({2, 3})); }
  int64_t embedding_width() const override { return token_width; }

  static constexpr int64_t token_width = 5;

 private:
  FeatureShape shape_;
  std::shared_ptr<Layer> embed_;
  std::shared_ptr<Layer> token_;
};

struct PatchesKind : BackboneKind {
  int64_t patch = 14;
  int64_t width = 8;

  void declare(Fields& fields) override {
    fields.add("patch", patch, "", at_least(1));
    fields.add("width", width, "", at_least(1));
  }
  std::shared_ptr<Backbone> make(const ModelOptions&) const override { return std::make_shared<Patches>(patch, width); }
};

class OwnBackbones : public testing::Test {
 protected:
  OwnBackbones() { backbones().add<PatchesKind>("patches"); }

  static std::shared_ptr<Network> network_with(const std::string& type, const std::string& backbone,
                                               const Tree& more = Tree::map()) {
    Tree section = Tree::map({{"type", type}, {"backbone", backbone}, {"input_size", 112}});
    for (const std::string& key : more.keys()) section.set(key, more.at(key));
    return read_network(section);
  }

  static Tree own_keys(const char* key, int value) {
    return Tree::map({{"backbone_options", Tree::map({{key, value}})}});
  }

  Restored<Registry<BackboneKind>> table_{backbones()};
};

TEST_F(OwnBackbones, OneWithoutStagesLearnsUnderEveryHead) {
  for (const std::string& type : networks().names()) {
    const auto network = small_network(type);
    network->options.backbone = "patches";
    if (auto* two_stage = dynamic_cast<FasterRcnnNetwork*>(network.get())) two_stage->rcnn.rpn.anchor_sizes.clear();
    if (type == "detectnet") network->options.backbone_options = Tree::map({{"patch", 16}});
    const auto model = make_initial_model(*network, three_classes(), 0);
    const TensorMap before = copies_on_cpu(weights_of(*model));
    Communicator alone;
    Random random(Stream::synthetic, {});
    const Batch batch = network->example_batch(2, three_classes(), random);
    TrainStep(*model, {}, at::kCPU, alone, 0).run([&] { return Batch(batch); }, 0, 1);
    EXPECT_FALSE(weights_of(*model).at("backbone.embed.weight").equal(before.at("backbone.embed.weight"))) << type;
    ModelPredictor predictor(model);
    EXPECT_EQ(network->make_decoder(three_classes())->run(predictor, batch).size(), 2) << type;
  }
}

TEST_F(OwnBackbones, TheClassifierReadsItsEmbedding) {
  const auto model = network_with("classification", "patches")->make_model(three_classes());
  EXPECT_EQ(weights_of(*model).at("head.output.weight").size(1), Patches::token_width);
}

TEST_F(OwnBackbones, ItsKeysAreCheckedAndResolved) {
  const auto network = network_with("ssd", "patches", own_keys("width", 12));
  const Tree resolved = write_network(*network).at("backbone_options");
  EXPECT_EQ(resolved.at("patch").integer(), 14);
  EXPECT_EQ(resolved.at("width").integer(), 12);
  EXPECT_EQ(make_backbone(network->options)->feature_shapes()[0].channels, 12);
  EXPECT_FAILS(InputError, network_with("ssd", "patches", own_keys("widht", 12)), "did you mean 'width'");
  EXPECT_FAILS(InputError, network_with("ssd", "patches", own_keys("width", 0)), "model.backbone_options.width");
  EXPECT_FAILS(InputError, network_with("ssd", "resnet18", own_keys("width", 12)), "'resnet18' has no keys of its own");
  EXPECT_FAILS(InputError, network_with("ssd", "patches", Tree::map({{"drop_path", 0.1}})), "no stochastic depth");
}

TEST_F(OwnBackbones, AStrideThatItCannotGiveIsRefused) {
  const auto make = [](const char* type, const Tree& keys) {
    network_with(type, "patches", keys)->make_model(three_classes());
  };
  const auto fpn_with = [](const char* key, int stride) { return Tree::map({{"fpn", Tree::map({{key, stride}})}}); };
  EXPECT_FAILS(InputError, make("detectnet", Tree::map()),
               "needs a map of stride 16, but the backbone's maps have the strides 14");
  EXPECT_FAILS(InputError, make("detectnet", own_keys("patch", 28)), "cannot stop at 16");
  EXPECT_FAILS(InputError, make("faster_rcnn", fpn_with("single_stride", 8)), "model.fpn.single_stride is 8");
  EXPECT_FAILS(InputError, make("faster_rcnn", fpn_with("min_stride", 16)), "coarsest map has the stride 14");
  EXPECT_FAILS(InputError, make("segformer", own_keys("patch", 2)), "stride 4 or more");
  EXPECT_FAILS(InputError, make_backbone({.backbone = "resnet10"})->limit_stride(12), "cannot stop at 12");
  EXPECT_FAILS(InputError, make_backbone({.backbone = "mit_b0"})->limit_stride(2), "cannot stop at 2");
}

struct Subsampling : Layer {
  at::Tensor forward(const at::Tensor& input) override { return at::avg_pool2d(input, 2); }
};

struct ShrinksByItself : Backbone {
  ShrinksByItself() {
    for (const int64_t stride : {2, 4})
      add_to_stages(register_module(std::to_string(stride), std::make_shared<Subsampling>()), {3, stride});
  }
};

TEST(Backbones, AStageIsNotRelabelledWhereItsLayersStillShrink) {
  ShrinksByItself backbone;
  EXPECT_FAILS(InputError, backbone.limit_stride(2), "cannot stop at 2");
  EXPECT_EQ(backbone.feature_shapes().back().stride, 4);
}

}  // namespace
}  // namespace fovea::test

#include <fovea/core/base/json.h>
#include <fovea/core/metrics/segmentation.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/segformer/decoder.h>
#include <fovea/models/segformer/segformer.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// Takes each pixel for the class of its brightest channel, and insists on its input size.
class BrightestChannel : public Predictor {
 public:
  explicit BrightestChannel(bool gives_ids) : gives_ids_(gives_ids) {}

  NamedTensors predict(const at::Tensor& images) override {
    EXPECT_EQ(shape_text(images.sizes()), "[1, 3, 32, 48]");
    ++calls;
    if (gives_ids_) return {{"class_ids", images.argmax(1)}};
    return {{"scores", images.to(at::kFloat).softmax(1)}};
  }

  int calls = 0;

 private:
  bool gives_ids_;
};

at::Tensor label_map_of(const std::vector<Result>& results) {
  return std::any_cast<const LabelMap&>(results.at(0)).classes.to(at::kLong);
}

TEST(LabelMapDecoder, TilesCoverImagesOfAnySizeWithEveryPixelInItsPlace) {
  const LabelMapDecoder decoder({32, 48, ResizeRule::tiles}, 3, 0.25);
  for (const auto& [height, width, tiles] : {std::array{32, 48, 1}, {10, 20, 1}, {33, 20, 2}, {100, 131, 4 * 4}}) {
    for (const bool gives_ids : {false, true}) {
      const at::Tensor truth = at::randint(3, {height, width}, at::kLong);
      BrightestChannel predictor(gives_ids);
      const Batch batch{(at::one_hot(truth, 3) * 255).to(at::kByte).permute({2, 0, 1}).unsqueeze(0)};
      EXPECT_TRUE(label_map_of(decoder.run(predictor, batch)).equal(truth)) << height << " x " << width;
      EXPECT_EQ(predictor.calls, tiles);
    }
  }
}

TEST(LabelMapDecoder, CutsLetterboxPaddingAndReturnsToTheOriginalSize) {
  const LabelMapDecoder decoder({32, 32, ResizeRule::letterbox}, 3, 0);
  const std::vector<ImageInfo> images{{.height = 40, .width = 80, .scale_x = 0.4, .scale_y = 0.4}};
  const at::Tensor scores = at::rand({1, 3, 32, 32});
  EXPECT_TRUE(label_map_of(decoder.decode({{"scores", scores}}, images))
                  .equal(at::upsample_bilinear2d(scores.narrow(2, 0, 16), {40, 80}, false).argmax(1)[0]));

  const at::Tensor ids = at::full({1, 32, 32}, 2, at::kLong);
  ids.narrow(1, 0, 16).fill_(0).narrow(2, 16, 16).fill_(1);
  EXPECT_TRUE(label_map_of(decoder.decode({{"class_ids", ids}}, images))
                  .equal((at::arange(80) >= 40).to(at::kLong).expand({40, 80})));
}

TEST(SegmentationMetrics, MatchACaseWorkedByHand) {
  const auto pixels = [](const std::vector<int16_t>& values) { return at::tensor(values, at::kShort); };
  // Two images, of 2 x 3 and of 1 x 2 pixels. No cat is there, though one is predicted.
  const Batch batch{.targets = PixelTargets{pixels({0, 0, 0, 1, 1, -1, 1, 0, -1, -1, -1, -1}).view({2, 2, 3})},
                    .info = {{.height = 2, .width = 3}, {.height = 1, .width = 2}}};
  SegmentationEvaluator evaluator(three_classes());
  evaluator.add({LabelMap{pixels({0, 0, 1, 1, 2, 2}).view({2, 3})}, LabelMap{pixels({1, 0}).view({1, 2})}}, batch);
  const Metrics metrics = evaluator.report();
  EXPECT_EQ(metrics.images, 2);
  EXPECT_EQ(to_json(metrics.details.at("confusion_matrix")), "[[3, 1, 0], [0, 2, 1], [0, 0, 0]]");
  EXPECT_NEAR(metrics.value("miou"), (3.0 / 4 + 2.0 / 4) / 2, 1e-12);
  EXPECT_NEAR(metrics.value("mean_f1"), (6.0 / 7 + 4.0 / 6) / 2, 1e-12);
  EXPECT_NEAR(metrics.value("pixel_accuracy"), 5.0 / 7, 1e-12);
}

TEST(SegFormer, TakesEveryKindOfBackboneAtAnyInputSize) {
  for (const char* backbone : {"resnet10", "mobilenet_v3_small", "vgg16", "mit_b0"}) {
    SegFormer model({.backbone = backbone}, {.head_width = 8}, three_classes());
    const EvaluationScope evaluating(model);
    EXPECT_EQ(shape_text(model.predict(at::zeros({1, 3, 45, 70})).at(0).tensor.sizes()), "[1, 3, 45, 70]") << backbone;
  }
}

TEST(SegFormer, WeighsItsTermsAndClassesAsTheOptionsSay) {
  SegFormerNetwork network;
  network.options.input_size = {32, 32};
  Random random(Stream::synthetic, {});
  Batch batch = network.example_batch(2, three_classes(), random);
  const auto losses = [&] {
    const auto model = make_initial_model(network, three_classes(), 0);
    const EvaluationScope evaluating(*model);
    return model->losses(batch);
  };
  network.segformer.loss = {.cross_entropy = 2, .dice = 1, .focal = 1, .focal_gamma = 0, .class_weights = {{"BEE", 0}}};
  const NamedTensors terms = losses();
  EXPECT_EQ(terms.size(), 3U);
  EXPECT_NEAR(tensor_named(terms, "cross_entropy").item<double>(), 2 * tensor_named(terms, "focal").item<double>(),
              1e-6);

  const at::Tensor& masks = batch.targets.as<PixelTargets>().masks;
  masks.masked_fill_(masks == 1, ignored_pixel);
  EXPECT_EQ(tensor_named(losses(), "focal").item<double>(), tensor_named(terms, "focal").item<double>());
  network.segformer.loss.class_weights = {{"bea", 1}};
  EXPECT_FAILS(InputError, losses(), "did you mean 'bee'?");
}

}  // namespace
}  // namespace fovea::test

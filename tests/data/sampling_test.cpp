#include <fovea/data/sampling.h>
#include <fovea/data/transforms/detection.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// 98 images of class 0, and then 2 of class 1.
RecordDataset lopsided() {
  std::vector<Record> records(100, {.label = 0});
  records[98].label = records[99].label = 1;
  return RecordDataset(records);
}

double rare_samples_an_epoch(const Sampler& sampler) {
  constexpr int epochs = 400;
  double count = 0;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const std::vector<size_t> order = sampler.epochs(1).order_of(epoch);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), sampler.samples_per_epoch());
    count += static_cast<double>(std::ranges::count_if(order, [](size_t index) { return index % 100 >= 98; }));
  }
  return count / epochs;
}

TEST(Sampling, RareClassesComeAsOftenAsTheRuleSays) {
  EXPECT_EQ(rare_samples_an_epoch({lopsided(), {}, {}}), 2);
  EXPECT_NEAR(rare_samples_an_epoch({lopsided(), {.sampling = Sampling::balanced}, {}}), 50, 0.01);
  const Sampler repeating(lopsided(), {.sampling = Sampling::repeat_factor}, {});
  EXPECT_EQ(repeating.samples_per_epoch(), 105);
  EXPECT_NEAR(rare_samples_an_epoch(repeating), 2 * std::sqrt(0.25 / 0.02), 0.1);
}

TEST(Sampling, UniformEpochsAreThoseOfThePlainPlan) {
  const BatchPlan plain = shuffled_plan(100, 8, 1, {}, 7, 0);
  const BatchPlan sampled = plan_of_epochs(Sampler(lopsided(), {}, {}).epochs(7), 8, 1, {}, 0);
  for (int step = 0; step < 30; ++step) EXPECT_EQ(sampled()->indices, plain()->indices);
}

TEST(Sampling, ResumedRanksTogetherDrawWhatOneProcessDoes) {
  const Epochs epochs = Sampler(lopsided(), {.sampling = Sampling::balanced}, {}).epochs(7);
  const BatchPlan alone = plan_of_epochs(epochs, 8, 1, {}, 0);
  for (int step = 0; step < 30; ++step) {
    std::vector<size_t> together;
    for (int rank = 0; rank < 2; ++rank)
      std::ranges::copy(plan_of_epochs(epochs, 4, 1, {rank, 2}, step)()->indices, std::back_inserter(together));
    EXPECT_EQ(together, alone()->indices);
  }
}

TEST(Sampling, WeightsFollowTheCountsAsSampled) {
  const ClassTable classes({"common", "rare"});
  using Weights = std::map<std::string, double>;
  EXPECT_EQ(Sampler(lopsided(), {.class_weight_power = 1}, {}).class_weights(classes),
            (Weights{{"common", 0.5102}, {"rare", 25}}));
  EXPECT_EQ(Sampler(lopsided(), {.sampling = Sampling::balanced, .class_weight_power = 1}, {}).class_weights(classes),
            (Weights{{"common", 1}, {"rare", 1}}));
}

TEST(Sampling, TilesCoverALargeImageAndKeepItsObjectsAtTheirSize) {
  const InputFormat input{.height = 50, .width = 100, .resize = ResizeRule::tiles};
  const auto truth = std::make_shared<const Annotation>(Annotation{.height = 1000, .width = 500});
  EXPECT_EQ(Sampler(RecordDataset({{.truth = truth}}), {}, input).samples_per_epoch(), 100);
  EXPECT_FAILS(InputError, Sampler(lopsided(), {.tiles_per_image = 2}, {}), "model.resize is not tiles");

  cv::Mat rgb = cv::Mat::zeros(1000, 500, CV_8UC3);
  rgb({480, 700, 12, 8}) = cv::Scalar::all(255);
  const Pipeline pipeline = detection_training_pipeline(input, {.scale = {1, 1}, .colour = {}, .tile_on_object = 1});
  Random random(Stream::sample, {});
  for (int draw = 0; draw < 20; ++draw) {
    Sample tile =
        pipeline.transform({.image = Image(rgb), .objects = {{{.box = {480, 700, 492, 708}, .label = 0}}}}, random);
    const Box box = tile.objects.at(0).box;
    EXPECT_EQ(box.area(), 96);
    EXPECT_EQ(
        cv::mean(tile.image.pixels()(cv::Rect(cv::Point2d(box.left, box.top), cv::Point2d(box.right, box.bottom))))[0],
        255);
  }
}

}  // namespace

}  // namespace fovea::test

#include <fovea/data/image/opencv_geometry.h>
#include <fovea/data/transforms/classification.h>
#include <fovea/data/transforms/geometry.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

TEST(Geometry, InfoLeadsBackToTheOriginalPixels) {
  const cv::Point2d spot(170, 90);
  cv::Mat rgb = cv::Mat::zeros(200, 300, CV_8UC3);
  rgb(cv::Rect(160, 80, 20, 20)).setTo(255);
  for (const Transform& transform :
       {resize_to_input({64, 96, ResizeRule::stretch}), resize_to_input({96, 96, ResizeRule::letterbox}),
        resize_to_input({64, 64, ResizeRule::center_crop, 0.8}),
        compose({random_resized_crop({80, 80}, {0.5, 1}, {1, 2}), random_flip(1, 1)})}) {
    Random random(Stream::sample, {});
    Sample sample = transform({Image(rgb.clone())}, random);
    cv::Mat bright;
    cv::inRange(sample.image.pixels(), cv::Scalar::all(128), cv::Scalar::all(255), bright);
    const cv::Moments moments = cv::moments(bright);
    EXPECT_NEAR(moments.m10 / moments.m00 + 0.5, spot.x * sample.info.scale_x + sample.info.offset_x, 0.6);
    EXPECT_NEAR(moments.m01 / moments.m00 + 0.5, spot.y * sample.info.scale_y + sample.info.offset_y, 0.6);
  }
}

TEST(Geometry, RandomCropsKeepToTheirRangesAndSurviveThinImages) {
  Random random(Stream::sample, {});
  const Transform crop = random_resized_crop({10, 10}, {0.2, 0.5}, {0.5, 2});
  for (int trial = 0; trial < 100; ++trial) {
    const ImageInfo info = crop({Image(picture({200, 200}))}, random).info;
    EXPECT_NEAR(100 / info.scale_x / info.scale_y / (200 * 200), 0.35, 0.16);
    EXPECT_NEAR(std::log2(info.scale_x / info.scale_y), 0, 1.03);
  }
  for (const cv::Size size : {cv::Size(1, 1), cv::Size(500, 1), cv::Size(2, 300)}) {
    EXPECT_EQ(crop({Image(picture(size))}, random).image.size(), cv::Size(10, 10));
  }
}

TEST(Mixing, TheWeightIsTheShareOfTheImagesOwnPixels) {
  for (const ClassificationAugmentOptions& options :
       {ClassificationAugmentOptions{.mixup = 1}, ClassificationAugmentOptions{.cutmix = 1}}) {
    double least = 1;
    for (int trial = 0; trial < 20; ++trial) {
      Random random(Stream::batch, {trial});
      std::vector<Sample> samples;
      for (const int value : {250, 100, 0})
        samples.push_back({Image(cv::Mat(20, 30, CV_8UC3, cv::Scalar::all(value))), {}, value});
      const Batch batch = collate_mixed(options)(samples, random);
      const auto& targets = batch.targets.as<ClassTargets>();
      const at::Tensor expected = targets.weights * targets.labels + (1 - targets.weights) * targets.mixed_labels;
      EXPECT_TRUE(at::allclose(batch.images.to(at::kFloat).mean({1, 2, 3}), expected, 0, 0.51));
      least = std::min(least, targets.weights.min().item<double>());
    }
    EXPECT_LT(least, 0.7);
  }
}

TEST(Augmentation, ErasingCoversItsShareAndZeroSettingsChangeNothing) {
  Random random(Stream::sample, {});
  const cv::Mat rgb = picture({100, 100});
  for (int trial = 0; trial < 20; ++trial) {
    const cv::Mat erased = random_erasing(1)({Image(rgb.clone())}, random).image.pixels();
    EXPECT_NEAR(cv::countNonZero(cv::Mat(erased != rgb).reshape(1)) / 30'000.0, 0.175, 0.16);
  }
  const Transform none = compose({random_flip(0, 0), colour_jitter({}), rand_augment({}), random_erasing(0)});
  EXPECT_EQ(mean_difference(none({Image(rgb.clone())}, random).image.pixels(), rgb), 0);
}

TEST(Augmentation, RandAugmentDrawsAllFourteenOperations) {
  Random random(Stream::sample, {});
  const cv::Mat rgb = picture({48, 48}) / 2;
  std::set<std::string> outcomes;
  for (int trial = 0; trial < 600; ++trial)
    outcomes.insert(encoded(rand_augment({1, 25})({Image(rgb.clone())}, random).image.pixels(), ".bmp"));
  EXPECT_EQ(outcomes.size(), 9U * 2 + 5);  // nine of them go in two directions
}

}  // namespace
}  // namespace fovea::test

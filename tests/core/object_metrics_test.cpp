#include <fovea/core/base/json.h>
#include <fovea/core/metrics/detection.h>
#include <fovea/tests/support/ranks.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

namespace {

Box square_at(double left) { return {left, 0, left + 50, 50}; }

void add_scene(Evaluator& evaluator, std::vector<Object> objects, std::vector<Detection> found, int64_t order = 0) {
  for (Object& object : objects) object.area = object.box.area();
  evaluator.add({Detections{std::move(found)}},
                {.info = {{.truth = std::make_shared<Annotation>(Annotation{100, 900, objects, order, order})}}});
}

TEST(DetectionMetrics, AClassNeverPredictedCountsAsZeroAndOneNeverTrueLeavesTheMean) {
  DetectionEvaluator evaluator(three_classes(), {}, false);
  add_scene(evaluator, {{square_at(0), 0}, {square_at(100), 1}}, {{square_at(0), 0.9, 0}, {square_at(100), 0.8, 2}});
  const Metrics metrics = evaluator.report();
  EXPECT_EQ(metrics.value("box_ap"), 0.5);
  EXPECT_EQ(metrics.per_class.at("bee").at("box_ap").number(), 0);
  EXPECT_TRUE(metrics.per_class.at("cat").at("box_ap").is_null());
  EXPECT_EQ(metrics.details.at("confusion_matrix").items()[1].items()[2].integer(), 1);

  DetectionEvaluator silent(three_classes(), {}, false);
  add_scene(silent, {}, {});
  EXPECT_FAILS(InputError, silent.report(), "no object to find");
  add_scene(silent, {{square_at(0), 0}}, {});
  EXPECT_EQ(silent.report().value("box_ap"), 0);
}

TEST(DetectionMetrics, FalsePositivesCountOnEmptyImagesButNotOnIgnoredObjects) {
  DetectionEvaluator evaluator(three_classes(), {}, false);
  add_scene(evaluator,
            {{square_at(0), 0},
             {square_at(100), 0, Object::Role::difficult},
             {{200, 0, 500, 90}, any_class, Object::Role::crowd}},
            {{square_at(100), 0.9, 0}, {square_at(200), 0.8, 0}, {square_at(300), 0.8, 0}, {square_at(0), 0.5, 0}});
  EXPECT_EQ(evaluator.report().value("box_ap"), 1);
  EXPECT_EQ(evaluator.report().value("voc_ap"), 1);
  add_scene(evaluator, {}, {{square_at(0), 0.7, 0}}, 1);
  EXPECT_EQ(evaluator.report().value("box_ap"), 0.5);
  EXPECT_EQ(evaluator.report().value("voc_ap"), 0.5);
  EXPECT_EQ(evaluator.report().details.at("confusion_matrix").items()[3].items()[0].integer(), 1);
}

TEST(DetectionMetrics, TheBestF1ThresholdPartsNoEqualScores) {
  PrecisionRecall curve(3);
  for (const auto& [right, score] :
       {std::pair{true, 0.9}, {true, 0.6}, {true, 0.4}, {false, 0.4}, {false, 0.4}, {false, 0.4}})
    curve.add(right, score);
  EXPECT_EQ(curve.best_f1().threshold, 0.6);
  EXPECT_EQ(curve.best_f1().f1, 0.8);
}

TEST(RunMasks, RoundTripAndAgreeWithTheirPixels) {
  Random random(Stream::synthetic, {});
  for (int trial = 0; trial < 200; ++trial) {
    std::array<MaskPatch, 2> patches{{{0, 0, 9, 7}, {0, 0, 9, 7}}};
    const double density = trial / 199.0;
    int64_t both = 0;
    int64_t either = 0;
    for (int pixel = 0; pixel < 63; ++pixel) {
      for (MaskPatch& patch : patches) patch.pixels.push_back(random.chance(density) ? 1 : 0);
      both += patches[0].pixels.back() & patches[1].pixels.back();
      either += patches[0].pixels.back() | patches[1].pixels.back();
    }
    const RunMask one = RunMask::from_patch(patches[0], 7, 9);
    const RunMask other = RunMask::from_patch(patches[1], 7, 9);
    EXPECT_TRUE(one.is_complete());
    EXPECT_TRUE(RunMask::from_text(one.to_text(), 7, 9) == one);
    EXPECT_TRUE(RunMask::from_patch(one.to_patch(), 7, 9) == one);
    EXPECT_EQ(shared_area(one, other), both);
    EXPECT_EQ(united(one, other).area(), either);
  }
  for (const char* damaged : {"0o", "!", "oooooooooooo0", "@"})
    EXPECT_FALSE(RunMask::from_text(damaged, 7, 9).has_value()) << damaged;
}

#ifdef USE_C10D_GLOO

TEST(DetectionMetrics, FiveImagesScoreAlikeOnAnyNumberOfRanks) {
  const auto score = [](Communicator& ranks) {
    DetectionEvaluator evaluator(three_classes(), {}, false);
    for (int image = ranks.rank(); image < 5; image += ranks.size())
      add_scene(evaluator, {{square_at(0), 0}}, {{square_at(image * 7 % 5 * 6), 0.5, 0}}, image);
    evaluator.merge(ranks);
    return to_json(evaluator.report().to_tree());
  };
  Communicator alone;
  for (const int size : {2, 3, 6}) {
    for (const std::string& report : on_ranks(size, score)) EXPECT_EQ(report, score(alone));
  }
}

#endif

}  // namespace

}  // namespace fovea::test

#include <fovea/core/base/json.h>
#include <fovea/core/metrics/classification.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

Metrics scored(const ClassTable& classes, const std::vector<int64_t>& truth,
               const std::vector<std::vector<float>>& scores) {
  std::vector<Result> results;
  for (const auto& row : scores) results.emplace_back(ClassScores{row});
  ClassificationEvaluator evaluator(classes);
  evaluator.add(results, {.targets = ClassTargets{at::tensor(truth, at::kLong)}});
  return evaluator.report();
}

TEST(ClassificationMetrics, MatchACaseWorkedByHand) {
  // Three ants, one taken for a bee; a bee taken for a cat; no cat at all.
  const Metrics metrics = scored(three_classes(), {0, 0, 0, 1}, {{1, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  EXPECT_EQ(metrics.images, 4);
  EXPECT_EQ(metrics.value("top1"), 0.5);
  EXPECT_NEAR(metrics.value("macro_f1"), (0.8 + 0) / 2, 1e-12);
  EXPECT_EQ(metrics.per_class.at("ant").at("precision").number(), 1);
  EXPECT_NEAR(metrics.per_class.at("ant").at("recall").number(), 2.0 / 3, 1e-12);
  EXPECT_TRUE(metrics.per_class.at("cat").at("recall").is_null());
  EXPECT_EQ(to_json(metrics.details.at("confusion_matrix")), "[[2, 1, 0], [0, 0, 1], [0, 0, 0]]");
}

TEST(ClassificationMetrics, TopFiveStopsAtFiveAndTiesGoToTheLowerIndex) {
  const std::vector<float> level(7, 0.1F);
  const Metrics metrics =
      scored(ClassTable({"a", "b", "c", "d", "e", "f", "g"}), {0, 4, 5, 6}, {level, level, level, level});
  EXPECT_EQ(metrics.value("top1"), 0.25);
  EXPECT_EQ(metrics.value("top5"), 0.5);
}

TEST(ClassTable, IgnoresLetterCaseAndRefusesAmbiguousNames) {
  EXPECT_EQ(three_classes().find("BEE").value(), 1);
  EXPECT_FAILS(InputError, ClassTable({"Car", "car"}), "are the same class");
  EXPECT_FAILS(InputError, ClassTable({"two\nlines"}), "cannot be the name of a class");
}

TEST(ClassificationMetrics, ThePrecisionCurveIsAsByHand) {
  ClassificationEvaluator evaluator(ClassTable({"a", "b"}));
  std::vector<Result> results;
  for (const float score : {0.9F, 0.8F, 0.7F, 0.2F}) results.emplace_back(ClassScores{{score, 1 - score}});
  evaluator.add(results, {.targets = ClassTargets{at::tensor({0, 1, 0, 1}, at::kLong)}});
  const std::vector<double> curve = evaluator.report().precision_curves.at("a");
  EXPECT_EQ(curve.at(25), 1);
  EXPECT_NEAR(curve.at(26), 2.0 / 3, 1e-12);
  EXPECT_NEAR(curve.back(), 2.0 / 3, 1e-12);
}

}  // namespace
}  // namespace fovea::test

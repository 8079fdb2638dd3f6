#include <fovea/core/base/json.h>
#include <fovea/models/detectnet/clustering.h>
#include <fovea/models/detectnet/decoder.h>
#include <fovea/models/detectnet/detectnet.h>
#include <fovea/models/detectnet/targets.h>
#include <fovea/models/networks.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

namespace {

std::shared_ptr<Network> detectnet_with(const std::string& keys) {
  return read_network(
      parse_json(R"({"type": "detectnet", "backbone": "resnet10", "input_size": 64, )" + keys + "}", "spec"));
}

TEST(DetectNet, PerfectTargetsDecodeAndClusterToTheirBoxes) {
  const std::vector<Box> boxes{{10, 12, 90, 70}, {60, 40, 150, 120}, {170, 20, 178, 29}, {20, 20, 80, 110}};
  BoxTargets targets{at::zeros({1, 4, 4}), at::tensor({0, 0, 0, 2}, at::kLong).view({1, 4})};
  for (int64_t row = 0; row < 4; ++row)
    targets.boxes[0][row] = at::tensor({boxes[row].left, boxes[row].top, boxes[row].right, boxes[row].bottom});
  const GridTargets grid = rasterize(targets, coverage_table(std::vector<CoverageOptions>(3)), 8, 12);
  const NamedTensors outputs{{coverage_output, grid.coverage}, {box_output, grid.codes.flatten(1, 2)}};
  for (const std::string& algorithm : choice_names(ClusterAlgorithm{})) {
    const auto decoder =
        detectnet_with(R"("clustering": {"algorithm": ")" + algorithm + "\"}")->make_decoder(three_classes());
    const auto found =
        std::any_cast<Detections>(
            decoder->decode(outputs, {{.height = 256, .width = 384, .scale_x = 0.5, .scale_y = 0.5}}).at(0))
            .items;
    ASSERT_EQ(found.size(), boxes.size());
    for (int64_t row = 0; row < 4; ++row) {
      const Box original{2 * boxes[row].left, 2 * boxes[row].top, 2 * boxes[row].right, 2 * boxes[row].bottom};
      const auto is_it = [&](const Detection& one) {
        return one.label == (row == 3 ? 2 : 0) && iou(one.box, original) > 0.9999;
      };
      EXPECT_TRUE(std::ranges::any_of(found, is_it)) << algorithm << " " << row;
    }
  }
}

TEST(DetectNet, AClusterIsTheWeightedMeanAndItsLimitsApply) {
  const std::vector<Detection> cells{{{0, 0, 40, 40}, 0.6}, {{4, 0, 44, 40}, 0.2}, {{100, 0, 140, 10}, 0.3}};
  EXPECT_NEAR(cluster(cells, {}).at(0).box.left, 1, 1e-12);
  EXPECT_NEAR(cluster(cells, {.score = ClusterScore::sum}).at(0).score, 0.8, 1e-12);
  EXPECT_NEAR(cluster(cells, {.score = ClusterScore::mean}).at(0).score, 0.4, 1e-12);
  EXPECT_EQ(cluster(cells, {}).size(), 2U);
  for (const ClusteringOptions& strict :
       {ClusteringOptions{.min_samples = 0.5}, {.score_threshold = 0.5}, {.min_height = 10}})
    EXPECT_EQ(cluster(cells, strict).size(), 1U);
}

TEST(DetectNet, AutoWeightingBringsTheTermsToTheirTargetRatio) {
  const auto network = detectnet_with(R"("loss": {"objective_targets": [1, 4]})");
  const ClassTable one({"ant"});
  const auto model = make_initial_model(*network, one, 0);
  Random random(Stream::synthetic, {});
  const Batch batch = network->example_batch(4, one, random);
  Communicator alone;
  const auto ratio_then = [&](bool ends_epoch) {
    const NamedTensors terms = model->losses(batch);
    model->after_step(alone, ends_epoch);
    return (terms[1].tensor / terms[0].tensor).item<double>();
  };
  const double first = ratio_then(false);
  EXPECT_GT(std::abs(first - 4), 0.1);
  EXPECT_EQ(ratio_then(true), first);
  EXPECT_NEAR(ratio_then(false), 4, 1e-4);
}

TEST(DetectNet, AClassReplacesOnlyTheSettingsThatItNames) {
  const auto network = detectnet_with(R"("clustering": {"eps": 0.2, "classes": {"Bee": {"min_height": 9}}})");
  const auto all = dynamic_cast<DetectNetNetwork&>(*read_network(write_network(*network)))
                       .detectnet.clustering.resolved(three_classes(), "key");
  EXPECT_TRUE(all[1].eps == 0.2 && all[1].min_height == 9 && all[0].min_height == 0);
  EXPECT_FAILS(InputError, detectnet_with(R"("clustering": {"classes": {"bee": {"min_hight": 9}}})"), "min_height");
  EXPECT_FAILS(InputError, detectnet_with(R"("coverage": {"classes": {"be": {}}})")->make_model(three_classes()),
               "did you mean 'bee'");
}

}  // namespace

}  // namespace fovea::test

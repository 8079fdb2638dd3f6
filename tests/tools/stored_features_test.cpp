#include <fovea/tests/tools/program.h>

namespace fovea::test {

namespace {

using StoredFeatureRuns = Project;

Words probe_in(const std::string& run, const std::string& flip_chance, const std::string& epochs) {
  return {"-r",
          run,
          "model.backbone=convnext_atto",
          "model.freeze=12",
          "dataset.augment.random_crop=false",
          "dataset.augment.horizontal_flip=" + flip_chance,
          "train.schedule={type: constant, warmup_steps: 0}",
          "train.epochs=" + epochs};
}

TEST_F(StoredFeatureRuns, TrainAsTheImagesWouldAndResumeExactly) {
  EXPECT_MENTIONS(train(probe_in("stored", "0", "2")).err, "its features are computed once");
  EXPECT_MENTIONS(train(probe_in("plain", "1e-12", "2")).err, "would be computed only once");
  EXPECT_LT(distance(last_state("stored"), last_state("plain")), 1e-4);

  EXPECT_EQ(train(probe_in("halves", "0", "1")).status, 0);
  EXPECT_MENTIONS(train(probe_in("halves", "0", "2")).err, "resuming");
  EXPECT_EQ(distance(last_state("halves"), last_state("stored")), 0);
  succeeded({"export", "-e", "stored/spec.yaml"});
}

}  // namespace

}  // namespace fovea::test

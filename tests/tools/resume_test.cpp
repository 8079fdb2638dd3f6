#include <ATen/Parallel.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/workflows/train.h>

namespace fovea::test {
namespace {

class Resume : public Project {
 protected:
  /// In this process; it stops once `steps` more steps are done, and then `polls` more questions.
  TrainResult train_for(int steps, Overrides overrides, int polls = 0) const {
    overrides.push_back("results_dir=" + (folder_ / overrides.front()).string());
    overrides.erase(overrides.begin());
    const Spec spec = read_spec(folder_ / "spec.yaml", overrides);
    Job job = Job::start(spec);
    struct : Observer {
      void on_steps(const StepReport&) override { ++steps; }
      void on_validation(const Progress&, const Metrics&) override {}
      int steps = 0;
    } done;
    job.stop_requested = [&] { return done.steps >= steps && polls-- <= 0; };
    return fovea::train(spec, job, {.observers = {&done}});
  }
};

TEST_F(Resume, IsExactWithSamplingAndClassWeights) {
  const auto into = [](const char* folder) {
    return Overrides{folder, "train.log_every=1", "dataset.sampling=repeat_factor", "dataset.repeat_threshold=0.9",
                     "dataset.class_weight_power=1"};
  };
  EXPECT_GT(train_for(100, into("whole")).progress.steps_per_epoch, 4);
  EXPECT_EQ(train_for(3, into("parts")).outcome, Outcome::interrupted);
  train_for(100, into("parts"));
  EXPECT_TRUE(last_state("whole").contains("loss.class_weights"));
  EXPECT_EQ(distance(last_state("parts"), last_state("whole")), 0);
}

TEST_F(Resume, TenStepsEqualFiveAStopAndFiveMoreBitForBit) {
  at::set_num_threads(2);
  const std::vector<Overrides> recipes{
      {"model.backbone=resnet10", "train.optimizer.type=sgd", "train.schedule.warmup_steps=7", "train.accumulate=2"},
      {"model.backbone=efficientnet_b0", "train.ema_decay=0.9", "train.clip_grad_norm=1", "dataset.cache_gb=1",
       "dataset.augment={mixup: 1, cutmix: 1, erase: 0.5, rand_augment: {operations: 2}}"}};
  for (const Overrides& recipe : recipes) {
    const auto in = [&](const std::string& run, const std::string& workers) {
      Overrides words{run, "train.epochs=null", "train.steps=10", "dataset.workers=" + workers};
      words.insert(words.end(), recipe.begin(), recipe.end());
      return words;
    };
    train_for(100, in("straight", "1"));
    const TrainResult first_half = train_for(4, in("stopped", "3"), /*polls=*/2);
    EXPECT_TRUE(first_half.outcome == Outcome::interrupted);
    EXPECT_NE(first_half.progress.step % first_half.progress.steps_per_epoch, 0)
        << "the stop must fall inside an epoch";
    EXPECT_GT(distance(last_state("stopped"), last_state("straight")), 0);
    EXPECT_EQ(train_for(100, in("stopped", "0")).progress.step, 10);
    EXPECT_EQ(distance(last_state("stopped"), last_state("straight")), 0);
    for (const char* run : {"straight", "stopped"}) std::filesystem::remove_all(folder_ / run);
  }
}

TEST_F(Resume, AStopCutsAValidationShortAndTheRerunMakesItUp) {
  const TrainResult straight = train_for(100, {"straight"});
  const TrainResult stopped =
      train_for(8, {"stopped"}, /*polls=*/1);  // after the first of the last validation's batches
  EXPECT_TRUE(stopped.outcome == Outcome::interrupted);
  EXPECT_TRUE(stopped.progress.validation_due);
  EXPECT_EQ(stopped.progress.step, 8);
  EXPECT_EQ(to_json(write_options(train_for(100, {"stopped"}).progress)), to_json(write_options(straight.progress)));
  EXPECT_EQ(distance(last_state("stopped"), last_state("straight")), 0);
}

TEST_F(Resume, SigtermSavesAndTheRerunEndsAsIfNothingHadHappened) {
  const Words longer{"train.epochs=8"};
  Program first(train_command(longer), folder_.path());
  first.wait_until_it_says("validation at step 4");
  kill(first.id(), SIGTERM);
  const Finished stopped = first.wait();
  EXPECT_EQ(stopped.status, 128 + SIGTERM) << stopped.err;
  EXPECT_MENTIONS(last_status().at("message").text(), "interrupted and saved");
  EXPECT_MENTIONS(train(longer).err, "resuming from");
  ASSERT_EQ(train({"train.epochs=8", "-r", "straight"}).status, 0);
  EXPECT_EQ(distance(last_state("run"), last_state("straight")), 0);
}

TEST_F(Resume, TheResolvedSpecRepeatsTheRunAndACutCheckpointIsSurvived) {
  ASSERT_EQ(train().status, 0);
  ASSERT_EQ(fovea({"train", "-e", "run/spec.yaml", "-r", "again"}).status, 0);
  EXPECT_EQ(distance(last_state("again"), last_state("run")), 0);

  const Path last = folder_ / "run/checkpoints/last.safetensors";
  std::filesystem::resize_file(last, std::filesystem::file_size(last) / 2);
  const Finished rerun = train();
  EXPECT_MENTIONS(rerun.err, "last.safetensors: is cut short");
  EXPECT_MENTIONS(rerun.err, "earlier-000001.safetensors at step 4");
  EXPECT_EQ(distance(last_state("again"), last_state("run")), 0);
}

TEST_F(Resume, AFinishedRunSaysSoExtendsAndRefusesAnotherSpec) {
  ASSERT_EQ(train().status, 0);
  const Finished again = train();
  EXPECT_EQ(again.status, 0);
  EXPECT_MENTIONS(again.out, "already finished");

  const std::string spec_before = read_file(folder_ / "run/spec.yaml");
  const TensorMap state_before = last_state("run");
  const Finished refused = train({"model.backbone=resnet10", "train.epochs=3"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_MENTIONS(refused.err, R"(model.backbone: "mobilenet_v3_small" -> "resnet10")");
  EXPECT_EQ(read_file(folder_ / "run/spec.yaml"), spec_before);
  EXPECT_EQ(distance(last_state("run"), state_before), 0);

  EXPECT_MENTIONS(train({"dataset.classes=[circle, cross, square, triangle]", "dataset.class_map={cross: square}"}).err,
                  R"(dataset.class_map.cross: null -> "square")");

  const Finished extended = train({"train.epochs=3", "dataset.val.images=train"});
  EXPECT_MENTIONS(extended.err, "the validation images or labels have changed");
  EXPECT_MENTIONS(extended.err, "train.epochs: 2 -> 3");
  EXPECT_MENTIONS(extended.out, "finished 12 steps");
}

TEST_F(Resume, ALoneBestCheckpointIsReplacedOnlyByTheRunThatDiedBeforeItsFirstSave) {
  const Words recipe{"train.checkpoint_every=2"};
  ASSERT_EQ(train(recipe).status, 0);
  std::filesystem::remove(folder_ / "run/checkpoints/last.safetensors");
  const Finished refused = train({"seed=1"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_MENTIONS(refused.err, "best.safetensors would be replaced");
  EXPECT_EQ(train(recipe).status, 2) << "it had finished";
  std::filesystem::remove(folder_ / "run/status.json");
  EXPECT_EQ(train(recipe).status, 0);
}

TEST_F(Resume, ASecondRunInTheFolderIsRefusedAndLeavesNoTrace) {
  const FolderLock first_run(folder_ / "run");
  const Finished second = train();
  EXPECT_EQ(second.status, 2);
  EXPECT_MENTIONS(second.err, "another run is using this folder");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "run/status.json"));
}

}  // namespace
}  // namespace fovea::test

#include <fovea/data/synthetic/shapes.h>
#include <fovea/models/networks.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>

namespace fovea::test {

namespace {

const std::string best_of_teacher = "train.distill.teacher=teacher/checkpoints/best.safetensors";

class Distillation : public Project {
 protected:
  Distillation() {
    Random random(Stream::synthetic, {1});
    write_shape_folders(folder_ / "more", 6, random);
  }

  void train_teacher(const std::string& epochs = "1") const {
    succeeded({"train", "-e", "spec.yaml", "-r", "teacher", "model.input_size=[48, 64]", "model.mean=0.5",
               "train.epochs=" + epochs});
  }

  Finished distil(const std::string& run, const std::string& epochs, const Words& more = {}) const {
    Words words{"train",
                "-e",
                "spec.yaml",
                "-r",
                run,
                best_of_teacher,
                "train.distill.features=1",
                "train.distill.unlabeled=more",
                "train.schedule={type: constant, warmup_steps: 0}",
                "train.epochs=" + epochs};
    words.insert(words.end(), more.begin(), more.end());
    return succeeded(words);
  }
};

class EveryDistilled : public Distillation, public testing::WithParamInterface<std::string> {};

TEST_P(EveryDistilled, ResumesExactlyAndStoresNoTeacher) {
  write_project(GetParam());
  train_teacher();
  const bool has_logits = GetParam() == "classification" || GetParam() == "segformer";
  EXPECT_EQ(mentions(distil("whole", "2").err, "logits with a weight of 1"), has_logits);
  distil("halves", "1");
  const Finished resumed = distil("halves", "2");
  EXPECT_MENTIONS(resumed.err, "resuming");
  EXPECT_FALSE(mentions(resumed.err, "have changed"));
  EXPECT_EQ(distance(last_state("halves"), last_state("whole")), 0);
  EXPECT_EQ(last_state("whole").size(), last_state("teacher").size());

  remove_all(folder_ / "teacher");
  remove_all(folder_ / "more");
  succeeded({"evaluate", "-r", "whole"});
}

INSTANTIATE_TEST_SUITE_P(Networks, EveryDistilled, testing::ValuesIn(networks().names()),
                         [](const auto& entry) { return entry.param; });

TEST_F(Distillation, UnlabelledImagesCountAndAChangeIsReported) {
  train_teacher();
  distil("with", "1");
  distil("without", "1", {"train.distill.unlabeled=[]"});
  EXPECT_GT(distance(last_state("with"), last_state("without")), 1e-3);

  std::filesystem::copy(folder_ / "data/train/circle", folder_ / "more/added");
  EXPECT_MENTIONS(distil("with", "2").err, "the teacher or the unlabelled images have changed");
  train_teacher("2");
  remove(folder_ / "teacher/checkpoints/best.safetensors");
  copy_file(folder_ / "teacher/checkpoints/last.safetensors", folder_ / "teacher/checkpoints/best.safetensors");
  EXPECT_MENTIONS(distil("without", "2", {"train.distill.unlabeled=[]"}).err,
                  "the teacher or the unlabelled images have changed");
  EXPECT_MENTIONS(distil("leak", "1", {"train.distill.unlabeled=data/val"}).err,
                  "5 of the 5 images to validate on are also trained on");
}

TEST_F(Distillation, WorksOnTwoRanksWithRoundingAndAccumulation) {
  train_teacher();
  distil("ranks", "1", {"--gpus", "2", "train.qat=true", "train.accumulate=2", "train.sync_batch_norm=true"});
  EXPECT_MENTIONS(read_file(folder_ / "ranks/history.jsonl"), "distill_features");
}

TEST_F(Distillation, RefusesWhatCannotTeach) {
  train_teacher();
  const auto refused = [&](Words more, const std::string& part) {
    more.insert(more.begin(), {"train", "-e", "spec.yaml"});
    expect_refusal(more, part);
  };
  refused({"train.distill.teacher=teacher"}, "which is no file");
  refused({"train.distill.teacher=spec.yaml"}, "which is no checkpoint");
  refused({"train.distill.unlabeled=more"}, "there is no teacher");
  refused({best_of_teacher, "train.distill.logits=0", "train.distill.features=0"}, "would teach nothing");
  refused({best_of_teacher, "-r", "teacher", "model.input_size=[48, 64]", "model.mean=0.5"},
          "which this run itself writes");
  refused({best_of_teacher, "train.distill.features=1", "model.freeze=5"}, "whole backbone is frozen");
  folder_.write("more/broken.jpg", "no image");
  refused({best_of_teacher, "train.distill.unlabeled=more"}, "broken.jpg");
  EXPECT_MENTIONS(fovea({"check", "-e", "spec.yaml", best_of_teacher, "train.distill.unlabeled=more"}).out,
                  "broken.jpg");
  EXPECT_MENTIONS(distil("skips", "1", {"dataset.skip_unreadable=0.2"}).err, "6 unlabelled images");
}

TEST_F(Distillation, PruningWritesASpecThatLearnsFromTheWholeModel) {
  train_teacher();
  folder_.write("half.yaml", "mine");
  const Words prune{"prune", "-m", "teacher/checkpoints/best.safetensors", "--keep", "0.5", "-o", "half.safetensors"};
  const Finished pruned = succeeded(prune);
  EXPECT_MENTIONS(pruned.err, "measuring the model on 18 images");
  EXPECT_MENTIONS(pruned.err, "half.fovea.yaml'");
  EXPECT_EQ(read_file(folder_ / "half.yaml"), "mine");
  const Finished retrained = succeeded({"train", "-e", "half.fovea.yaml"});
  EXPECT_MENTIONS(retrained.err, "half.safetensors: loaded");
  EXPECT_MENTIONS(retrained.err, "teacher/checkpoints/best.safetensors; logits with a weight of 1 and features");
  EXPECT_TRUE(exists(folder_ / "runs/half.fovea/checkpoints/best.safetensors"));

  for (const auto& image : std::filesystem::directory_iterator(folder_ / "data/train/circle"))
    resize_file(image.path(), file_size(image.path()) - 200);
  const Finished blind = succeeded(prune);
  EXPECT_MENTIONS(blind.err, "the filters' norms choose the channels");
  EXPECT_EQ(blind.out, pruned.out) << "the widths do not depend on the images";
  EXPECT_MENTIONS(read_file(folder_ / "half.fovea.yaml"), "results_dir: runs/half.fovea-2");
}

TEST_F(Distillation, RetrainingIsTwiceAsLongAndRaisesOnlyTheBackbonesRate) {
  succeeded({"train", "-e", "spec.yaml", "train.epochs=1",
             "train.optimizer={type: adamw, lr: 0.0001, l1: 0.00001, groups: [{match: head, lr_scale: 12}]}"});
  succeeded({"prune", "-m", "run/checkpoints/best.safetensors", "--keep", "0.8", "-o", "less.safetensors"});
  const TrainOptions retraining = read_spec(folder_ / "less.yaml").train;
  EXPECT_EQ(retraining.epochs, 2);
  EXPECT_DOUBLE_EQ(retraining.optimizer.lr.value(), 0.0003);
  EXPECT_EQ(retraining.optimizer.groups.at(0).lr_scale, 4);
  EXPECT_EQ(retraining.optimizer.l1, 0);
}

}  // namespace

}  // namespace fovea::test

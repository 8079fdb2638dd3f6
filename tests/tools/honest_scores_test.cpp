// What a score, a best checkpoint and a fine-tuning must say of themselves.
#include <set>

#include <fovea/core/base/json.h>
#include <fovea/core/metrics/confusion_matrix.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/run/splits.h>

namespace fovea::test {
namespace {

using HonestRuns = Project;

/// Their fingerprints, and 0 if one of them is also left to train on.
std::set<uint64_t> held_out_images(const Path& spec_file, const Overrides& overrides) {
  const TrainingData data = open_training_data(read_spec(spec_file, overrides));
  std::set<uint64_t> held;
  for (size_t index = 0; index < data.val->size(); ++index) held.insert(data.val->fingerprint(index).value());
  for (size_t index = 0; index < data.train->size(); ++index) {
    if (held.contains(data.train->fingerprint(index).value())) held.insert(0);
  }
  return held;
}

TEST_F(HonestRuns, TheSplitByContentSurvivesRenamingAndKeepsCopiesTogether) {
  const auto held_by = [&](const std::string& rule) {
    return held_out_images(folder_ / "spec.yaml",
                           {"dataset.val=null", "dataset.val_fraction=0.5", "dataset.val_by=" + rule});
  };
  const std::set<uint64_t> before = held_by("content");
  EXPECT_GE(before.size(), 8U);
  const std::vector<Path> files(std::filesystem::recursive_directory_iterator(folder_ / "data/train"), {});
  for (const Path& file : files) {
    if (is_directory(file)) continue;
    copy_file(file, Path(file).replace_extension(".copy.jpg"));
    rename(file, Path(file).replace_extension(".renamed.jpg"));
  }
  EXPECT_EQ(held_by("content"), before);
  EXPECT_TRUE(held_by("name").contains(0)) << "the older rule parts copies";
}

TEST_F(HonestRuns, ACheckpointKnowsItsImagesAndThoseOfItsAncestors) {
  ASSERT_EQ(train({"train.epochs=1"}).status, 0);
  EXPECT_FALSE(mentions(succeeded({"evaluate", "-r", "run"}).err, "warning"));
  EXPECT_EQ(json("run/evaluate/metrics.json").at("trained_on_images").integer(), 0);

  rename(folder_ / "data/train", folder_ / "data/renamed");
  succeeded({"prune", "-r", "run", "--threshold", "0.5", "-o", "pruned.safetensors"});
  const Finished child =
      train({"-r", "child", "train.epochs=1", "model.pretrained=pruned.safetensors",
             "dataset.train=" + (folder_ / "data/val").string(), "dataset.val=" + (folder_ / "data/renamed").string(),
             "dataset.classes=[circle,cross,square,triangle]"});
  EXPECT_MENTIONS(child.err, "18 of the 18 images to validate on are also trained on");
  EXPECT_MENTIONS(succeeded({"evaluate", "-r", "child"}).err, "has trained on 18 of these 18 images");

  succeeded({"evaluate", "-r", "run", "-m", "child/checkpoints/best.safetensors"});
  EXPECT_EQ(json("run/evaluate/metrics.json").at("trained_on_images").integer(), 5);
  EXPECT_EQ(json("run/evaluate/best.safetensors.val.json").at("trained_on_images").integer(), 0);
}

TEST_F(HonestRuns, ChangedLabelsResetTheBestScoreAndCopiesInTwoClassesAreNamed) {
  write_project("ssd");
  std::filesystem::copy(folder_ / "labels", folder_ / "val_labels");
  const auto train_for = [&](int epochs) {
    return train({fmt::format("train.epochs={}", epochs), "dataset.val={images: images, labels: val_labels}",
                  "model.nms.max_detections=1"})
        .err;
  };
  EXPECT_MENTIONS(train_for(1), "more objects than model.nms.max_detections (1)");
  EXPECT_FALSE(mentions(train_for(2), "have changed"));
  const std::string labels = read_file(folder_ / "val_labels/0000.txt");
  folder_.write("val_labels/0000.txt", labels + labels);
  EXPECT_MENTIONS(train_for(3), "labels have changed, so the next validation sets a new best score");

  write_project("classification");
  const Path image = *std::filesystem::directory_iterator(folder_ / "data/train/circle");
  copy_file(image, folder_ / "data/train/cross/twin.jpg");
  EXPECT_MENTIONS(succeeded({"check", "-e", "spec.yaml"}).out, "1 image is under two classes");
}

TEST_F(HonestRuns, ALostBestCheckpointIsWrittenAgainAndAnOnlyOneIsKept) {
  ASSERT_EQ(train({"train.epochs=1"}).status, 0);
  const Path best = folder_ / "run/checkpoints/best.safetensors";
  const TensorMap weights = read_checkpoint(best).weights;
  resize_file(best, 1000);
  EXPECT_MENTIONS(train({"train.epochs=1"}).err, "the best checkpoint is written again from step 4");
  EXPECT_EQ(distance(read_checkpoint(best).weights, weights), 0);

  remove(folder_ / "run/checkpoints/last.safetensors");
  expect_refusal({"train", "-e", "spec.yaml", "train.epochs=1"}, "would be replaced");
}

TEST_F(HonestRuns, AMovedRunActsOnItselfAndKeepsItsCurvesUnderALargerBatch) {
  ASSERT_EQ(train({"train.batch_size=2"}).status, 0);
  rename(folder_ / "run", folder_ / "first");
  succeeded({"train", "-e", "first/spec.yaml", "train.epochs=3", "train.batch_size=9"});
  EXPECT_FALSE(exists(folder_ / "run"));
  const std::string page = read_file(folder_ / "first/report.html");
  const std::string curve = split(page.substr(page.find("points=\"", page.find("Validation"))), '"').at(1);
  EXPECT_EQ(std::ranges::count(curve, ','), 3);
}

TEST_F(HonestRuns, AFineTuningInheritsOrNamesWhatDiffers) {
  ASSERT_EQ(train({"train.epochs=1", "model.mean=0.5", "model.std=0.25", "model.grayscale=true"}).status, 0);
  const std::string start = "model.pretrained=run/checkpoints/best.safetensors";
  const Finished released = train({"-r", "plain", "train.epochs=1", start});
  EXPECT_MENTIONS(released.err, "model.grayscale: true -> false");
  EXPECT_MENTIONS(released.err, "model.inherit=true");
  EXPECT_FALSE(read_spec(folder_ / "plain/spec.yaml").network->options.grayscale);

  for (const char* length : {"train.epochs=1", "train.epochs=2"}) {  // which resumes
    const Finished heir = train({"-r", "heir", length, start, "model.inherit=true", "model.std=0.5"});
    ASSERT_EQ(heir.status, 0) << heir.err;
    const ModelOptions resolved = read_spec(folder_ / "heir/spec.yaml").network->options;
    EXPECT_EQ(std::tuple(resolved.grayscale, resolved.mean[0], resolved.deviation[0]), std::tuple(true, 0.5, 0.5));
  }
}

TEST_F(HonestRuns, ArgumentsAreHonouredOrRefused) {
  ASSERT_EQ(train({"train.epochs=1"}).status, 0);
  expect_refusal({"export", "-r", "run", "dataset.classes=[w,x,y,z]"}, "cannot be honoured");
  expect_refusal({"evaluate", "-e", "spec.yaml", "model.pretrained=other.safetensors"}, "name the model with -m");
  expect_refusal({"infer", "-e", "spec.yaml", "-i", "data/val", "-t", "0.9"}, "--threshold is for detectors");
  expect_refusal({"dataset-convert", "--from", "kiti", "--labels", "data", "--to", "coco", "-o", "out"}, "--from");
  EXPECT_FALSE(mentions(succeeded({"evaluate", "-e", "spec.yaml", "train.epochs=1"}).err, "warning"));
  EXPECT_MENTIONS(succeeded({"evaluate", "-e", "spec.yaml", "train.epochs=9", "-o", "mine.json"}).err,
                  "has no effect here");
  EXPECT_EQ(json("mine.json").at("images").integer(), 5);
  EXPECT_MENTIONS(succeeded({"init", "data"}).out, "type: classification");

  const std::string detector = source_folder() / "tests/compatibility/format_1/ssd.safetensors";
  const auto found_in = [&](const Words& more) {
    Words words{"infer", "-m", detector, "-o", "found", "-i", "data/val/circle", "data/train/cross", "device=cpu"};
    words.insert(words.end(), more.begin(), more.end());
    succeeded(words);
    return json("found/coco.json").items().size();
  };
  const size_t all = found_in({"-t", "0"});
  EXPECT_TRUE(json("found/predictions.json").items().at(0).at("image").text().starts_with("train/cross/"));
  const std::string first_class = json("found/coco.json").items().at(0).at("category").text();
  EXPECT_LT(found_in({"-t", "0", "-t", first_class + "=2"}), all);
  EXPECT_MENTIONS(succeeded({"infer", "-m", detector, "-o", "found", "-i", "data/val/circle", "-t", "56"}).err,
                  "56% is 0.56");
}

TEST(ConfusionMatrix, ListsOnlyTheCellsThatOccurAmongManyClasses) {
  ConfusionMatrix matrix(200'000);  // in full it would take 320 GB
  matrix.add(at::tensor({7, 7, 199'999, -1}, at::kLong), at::tensor({7, 7, 3, 0}, at::kLong));
  Tree details;
  matrix.add_to(details);
  EXPECT_EQ(to_json(details), R"({"confusions": [[7, 7, 2], [199999, 3, 1]]})");
  EXPECT_DOUBLE_EQ(matrix.accuracy(), 2.0 / 3);
}

}  // namespace
}  // namespace fovea::test

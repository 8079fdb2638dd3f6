#include <csignal>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/text.h>
#include <fovea/data/image/image.h>
#include <fovea/data/synthetic/shapes.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/tools/program.h>

namespace fovea::test {

namespace {

namespace fs = std::filesystem;

class Check : public Project {
 protected:
  /// boxes.yaml, for a KITTI dataset in boxes/ with the images a to f.
  void write_boxes(const std::string& model) const {
    for (const char letter : std::string("abcdef")) {
      const char* split = letter < 'e' ? "train" : "val";
      folder_.write(fmt::format("boxes/{}/{}.jpg", split, letter), encoded(picture({128, 128}, letter)));
      folder_.write(fmt::format("boxes/labels/{}.txt", letter), line("car", "20 20 90 80"));
    }
    folder_.write("boxes.yaml", "results_dir: run\ndevice: cpu\nmodel: {backbone: resnet10, input_size: 128, " + model +
                                    "}\ndataset: {format: kitti, root: boxes, train: {images: train, labels: labels}, "
                                    "val: {images: val, labels: labels}}\ntrain: {batch_size: 2, epochs: 1}\n");
  }

  static std::string line(const std::string& name, const std::string& box) {
    return name + " 0 0 0 " + box + " 0 0 0 0 0 0 0\n";
  }

  Words found(const std::string& severity, const std::string& kind) const {
    const Tree report = json("run/check/report.json");
    Words messages;
    if (const Tree* members = report.at(severity).find(kind)) {
      for (const Tree& problem : members->items()) messages.push_back(problem.at("message").text());
    }
    return messages;
  }

  /// Its header and its end are whole, so only decoding shows the damage.
  void write_png_with_damaged_pixels(const Path& name) const {
    std::string bytes = encoded(picture({64, 64}), ".png");
    folder_.write(name, bytes.replace(bytes.size() / 2, 4, "oops"));
  }
};

TEST_F(Check, CleanDataPassesWithItsCountsAndASheet) {
  const Finished checked = fovea({"check", "-e", "spec.yaml"});
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_MENTIONS(checked.out, "0 errors, 0 warnings");
  const Tree train = json("run/check/report.json").at("splits").at("train");
  EXPECT_EQ(train.at("images").integer(), 18);
  for (const char* name : shape_names)
    EXPECT_EQ(train.at("images_by_class").at(name).integer(),
              std::distance(fs::directory_iterator(folder_ / "data/train" / name), {}));
  EXPECT_GT(Image::open(folder_ / "run/check/samples.jpg").size().width, 4 * 256);
  EXPECT_FALSE(fs::exists(folder_ / "run/status.json"));
}

TEST_F(Check, ListsEveryProblemOfSpecAndDataAtOnce) {
  write_boxes("type: ssd");
  folder_.write("boxes/labels/a.txt", line("car", "90 20 20 80") + line("car", "1 1 9 9") + "car 0.5 0.5 0.1 0.1\n");
  folder_.write("boxes/labels/b.txt",
                line("bus", "5 5 5 50") + line("bus", "30 60 120 62") + line("car", "20 20 90 80"));
  fs::remove(folder_ / "boxes/labels/c.txt");
  write_png_with_damaged_pixels("boxes/val/e.jpg");
  fs::copy(folder_ / "boxes/train/d.jpg", folder_ / "boxes/val/f.jpg", fs::copy_options::overwrite_existing);

  const Finished checked =
      fovea({"check", "-e", "boxes.yaml", "train.epohcs=3", "model.freeze=-1", "model.pretrained=absent.pth"});
  EXPECT_EQ(checked.status, 2);
  for (const char* words : {"a.txt:1: the box's right edge", "a.txt:3: has 5 fields", "has no .txt file for",
                            "val/e.jpg: is cut short, damaged", "did you mean 'epochs'?", "model.freeze must be",
                            "absent.pth: cannot be read", "val/f.jpg (val) is a copy of", "val has no 'bus'",
                            "labels/b.txt:1\n", "7 errors"})
    EXPECT_MENTIONS(checked.out, words);
  EXPECT_EQ(found("errors", "unreadable labels").size(), 2U);
  EXPECT_EQ(found("warnings", "boxes that no anchor overlaps by an IoU of 0.5"),
            Words{(folder_ / "boxes/train/b.jpg: the bus at (30, 60) is 90.0 x 2.0 input pixels").string()});
}

TEST_F(Check, GoesOnPastARuleAndAnUnwritableFolderAndKnowsWhatTrainWouldRefuse) {
  write_boxes("type: ssd");
  folder_.write("boxes/labels/lost.txt", line("car", "20 20 90 80"));
  const Finished checked = fovea({"check", "-e", "boxes.yaml", "train.steps=3", "dataset.val=null",
                                  "train.early_stopping.patience=2", "-r", "spec.yaml/run"});
  for (const char* words : {"and epochs are both set", "needs a validation split", "cannot be written", "(all images)",
                            "label files that no image uses (3)"})
    EXPECT_MENTIONS(checked.out, words);
  ASSERT_EQ(fovea({"check", "-e", "boxes.yaml"}).status, 0);
  EXPECT_EQ(found("warnings", "label files that no image uses"), Words{folder_ / "boxes/labels/lost.txt"});
}

TEST_F(Check, ListsAndSkipsEachMaskWithAStrayValue) {
  Random random(Stream::synthetic, {});
  write_shape_masks(folder_ / "scenes", 6, random);
  for (int spoilt = 0; const auto& entry : std::vector(fs::directory_iterator(folder_ / "scenes/masks"), {})) {
    if (++spoilt <= 2) write_image(entry.path(), cv::Mat(Image::open(entry.path()).size(), CV_8U, cv::Scalar(77)));
  }
  folder_.write("masks.yaml",
                "results_dir: run\nmodel: {type: segformer, input_size: 64}\ndataset: {classes: [a, b, c, d, e], "
                "train: {images: scenes/images, labels: scenes/masks}}\n");
  EXPECT_EQ(fovea({"check", "-e", "masks.yaml"}).status, 2);
  EXPECT_EQ(found("errors", "masks with values that are no class").size(), 2U);
  EXPECT_EQ(fovea({"check", "-e", "masks.yaml", "dataset.skip_unreadable=0.4"}).status, 0);
}

TEST_F(Check, ADryRunValidatesOnImagesWithObjectsAndIsTidiedUpAfterAKill) {
  write_boxes("type: detectnet");
  folder_.write("boxes/labels/e.txt", "");
  const Words command{"fovea", "train", "--dry-run", "-e", "boxes.yaml", "train.batch_size=1"};
  EXPECT_EQ(Program(command, folder_.path()).wait().status, 0);
  make_folder(folder_ / "scratch");
  Program job(command, folder_.path(), {"TMPDIR=scratch"});
  job.wait_until_it_says("plan: ");
  kill(job.workers().at(0), SIGKILL);
  EXPECT_EQ(job.wait().status, 128 + SIGKILL);
  EXPECT_TRUE(fs::is_empty(folder_ / "scratch"));
}

TEST_F(Check, KnowsWhichBoxesTheGridAndTheRpnCannotMatch) {
  write_boxes("type: detectnet");
  folder_.write("boxes/labels/a.txt", line("car", "20 20 100 110") + line("car", "52 54 68 70"));
  ASSERT_EQ(fovea({"check", "-e", "boxes.yaml"}).status, 0);
  EXPECT_EQ(found("warnings", "boxes that keep no grid cell"),
            Words{(folder_ / "boxes/train/a.jpg: the car at (52, 54) is 16.0 x 16.0 input pixels").string()});
  ASSERT_EQ(fovea({"check", "-e", "boxes.yaml", "model.type=faster_rcnn"}).status, 0);
  EXPECT_EQ(found("warnings", "boxes that no anchor overlaps by an IoU of 0.3").size(), 1U);
}

TEST_F(Check, TrainingListsTheQuickProblemsOfBothSplitsBeforeItsFirstStep) {
  const std::string whole = encoded(picture({300, 300}));
  folder_.write("data/train/circle/cut.jpg", whole.substr(0, whole.size() - 100));
  folder_.write("data/val/circle/empty.png", "");
  const Finished refused = train();
  EXPECT_EQ(refused.status, 2);
  for (const char* words :
       {"the data has 2 problems", "cut.jpg: the JPEG is cut short", "empty.png: is empty", "dataset.skip_unreadable"})
    EXPECT_MENTIONS(refused.err, words);
  EXPECT_FALSE(mentions(refused.err, "plan: "));
}

TEST_F(Check, SkippingListsEachSampleKeepsToItsShareAndTrainsAsIfTheyWereGone) {
  ASSERT_EQ(train({"-r", "clean"}).status, 0);
  write_png_with_damaged_pixels("data/train/circle/damaged.png");
  folder_.write("data/train/cross/text.jpg", "no image");
  const Finished refused = train({"dataset.skip_unreadable=0.09"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_MENTIONS(refused.err, "2 of the 20 samples of dataset.train");

  const Finished trained = train({"dataset.skip_unreadable=0.1"});
  ASSERT_EQ(trained.status, 0) << trained.err;
  for (const char* name : {"circle/damaged.png", "cross/text.jpg"})
    EXPECT_MENTIONS(trained.err, "skipping a sample: " + (folder_ / "data/train" / name).string());
  EXPECT_EQ(distance(last_state("run"), last_state("clean")), 0);
  EXPECT_EQ(fovea({"check", "-e", "spec.yaml", "dataset.skip_unreadable=0.1"}).status, 0);
}

TEST_F(Check, ADryRunRehearsesEverythingAndLeavesNothing) {
  make_folder(folder_ / "scratch");
  const Finished rehearsed = train({"--dry-run", "train.epochs=1000"}, {"TMPDIR=" + (folder_ / "scratch").string()});
  ASSERT_EQ(rehearsed.status, 0) << rehearsed.err;
  for (const char* words : {"validation at step 3", "ONNX Runtime matches"}) EXPECT_MENTIONS(rehearsed.err, words);
  for (const char* words : {"peak memory", "expected duration", "for 4000 steps"})
    EXPECT_MENTIONS(rehearsed.out, words);
  EXPECT_FALSE(fs::exists(folder_ / "run"));
  EXPECT_TRUE(fs::is_empty(folder_ / "scratch"));
  EXPECT_MENTIONS(train({"--dry-run", "-r", "spec.yaml/run"}).err, "cannot be written to");
}

TEST_F(Check, ANameNeverSteersTheTerminalOrBreaksALine) {
  ASSERT_EQ(train().status, 0);
  folder_.write("data/val/circle/\x1b[2J\xC2\x9B\n\"<b>.jpg", encoded(picture({32, 32})));
  const Finished inferred = fovea({"infer", "-e", "spec.yaml", "-i", "data/val", "-o", "out"});
  EXPECT_EQ(lines_of(inferred.out).size(), 6U);
  EXPECT_MENTIONS(inferred.out, R"(circle/\x1b[2J\x9b\x0a"<b>.jpg)");
  EXPECT_EQ(json("out/predictions.json").items()[0].at("image").text(), "circle/\x1b[2J\xC2\x9B\n\"<b>.jpg");
  folder_.write("data/train/circle/\x1b[2J.jpg", "");
  EXPECT_MENTIONS(fovea({"check", "-e", "spec.yaml"}).out, R"(circle/\x1b[2J.jpg: is empty)");
}

}  // namespace

}  // namespace fovea::test

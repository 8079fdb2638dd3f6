// Faults of the data and the surroundings that would be easy to pass over.
#include <opencv2/videoio.hpp>
#include <unistd.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/data/formats/folder.h>
#include <fovea/data/video.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/run/splits.h>

namespace fovea::test {
namespace {

using SilentFaults = Project;

TEST_F(SilentFaults, MissingShardsAreNamedUnlessThePatternLeavesThemOut) {
  write_project("ssd");
  succeeded({"dataset-convert", "-e", "spec.yaml", "--to", "tfrecord", "--shards", "4", "-o", "records"});
  ASSERT_TRUE(remove(folder_ / "records/train/train-00002-of-00004.tfrecord"));
  const auto said_of = [&](const std::string& pattern) {
    LogCapture log;
    open_training_data(read_spec(folder_ / "spec.yaml", {"dataset={format: tfrecord, train: {labels: '" +
                                                         (folder_ / "records/train" / pattern).string() + "'}}"}));
    return log.text();
  };
  EXPECT_MENTIONS(said_of("*"), "1 of 4 shards are missing, with their images: train-00002-of-00004.tfrecord");
  EXPECT_FALSE(mentions(said_of("train-0000[01]*"), "missing"));
}

TEST_F(SilentFaults, OccludedObjectsCanTrainWithoutBeingScored) {
  write_project("ssd");
  folder_.write("labels/0000.txt", "circle 0 1 0 1 1 30 30 0 0 0 0 0 0 0\n");
  const TrainingData data = open_training_data(read_spec(folder_ / "spec.yaml", {"dataset.score_hard_objects=false"}));
  EXPECT_EQ(data.train->get(0).info.truth->objects.at(0).role, Object::Role::wanted);
  EXPECT_EQ(data.val->get(0).info.truth->objects.at(0).role, Object::Role::difficult);
}

TEST_F(SilentFaults, ConvertingNeverMergesTwoClasses) {
  write_project("ssd");
  folder_.write("labels/0000.txt", "a b 0 0 0 1 1 30 30 0 0 0 0 0 0 0\na_b 0 0 0 2 2 30 30 0 0 0 0 0 0 0\n");
  const std::string said =
      succeeded({"dataset-convert", "-e", "spec.yaml", "dataset.val=null", "--to", "coco", "-o", "coco"}).out;
  EXPECT_MENTIONS(said, " 1 a b\n");
  EXPECT_MENTIONS(said, " 1 a_b\n");
  expect_refusal({"dataset-convert", "-e", "spec.yaml", "--to", "kitti", "-o", "kitti"}, "would both be 'a_b'");
}

TEST_F(SilentFaults, InitDoesNotCallItsLabelsSkipped) {
  write_project("ssd");
  std::filesystem::copy(folder_ / "labels", folder_ / "images");
  EXPECT_FALSE(mentions(succeeded({"init", "images"}).err, "skipped"));
}

TEST_F(SilentFaults, ARateOfTaosFollowsTheProcesses) {
  ASSERT_EQ(train({"--gpus", "2", "train.epochs=1", "train.optimizer.lr=0.25e-3", "train.lr_per_process=true"}).status,
            0);
  const TrainOptions resolved = read_spec(folder_ / "run/spec.yaml").train;
  EXPECT_EQ(resolved.optimizer.lr, 0.5e-3);
  EXPECT_FALSE(resolved.lr_per_process) << "the resolved spec repeats the run";
}

TEST_F(SilentFaults, AClassifierReadsImagesThatAreNoFiles) {
  struct Embedded : FolderFormat {
    Records read(const std::vector<Source>& sources, const DatasetOptions& options,
                 const std::optional<ClassTable>& classes, Problems& problems) const override {
      Records records = FolderFormat::read(sources, options, classes, problems);
      for (Record& record : records.items) {
        record.read_image = [bytes = read_file(record.image)] { return bytes; };
        record.image += ".inside";
      }
      return records;
    }
  };
  Spec spec = read_spec(folder_ / "spec.yaml");
  spec.format = std::make_shared<Embedded>();
  EXPECT_EQ(open_training_data(spec).train->size(), 18U);
}

TEST_F(SilentFaults, AClosedStreamDoesNotPrintIntoAFile) {
  const Descriptor saved(dup(STDERR_FILENO));
  close(STDERR_FILENO);
  {
    AtomicFile file(folder_ / "model");
    static_cast<void>(write(STDERR_FILENO, "log", 3));
    file.write("weights");
    file.commit();
  }
  dup2(saved.get(), STDERR_FILENO);
  EXPECT_EQ(read_file(folder_ / "model"), "weights");
}

TEST_F(SilentFaults, AVideoThatLostAFewFramesIsNamed) {
  const Path path = folder_ / "clip.avi";
  {
    cv::VideoWriter video(path.string(), cv::CAP_FFMPEG, cv::VideoWriter::fourcc('M', 'J', 'P', 'G'), 10, {64, 64});
    cv::Mat noise(64, 64, CV_8UC3);
    cv::randu(noise, 0, 255);
    for (int frame = 0; frame < 100; ++frame) video.write(noise);
  }
  const auto said_of_reading = [&] {
    const LogCapture log;
    VideoReader reader(path);
    while (reader.next()) {
    }
    reader.require_complete();
    return log.text();
  };
  EXPECT_EQ(said_of_reading(), "");
  resize_file(path, file_size(path) * 94 / 100);
  EXPECT_MENTIONS(said_of_reading(), "but announces 100; it may be cut short");
}

}  // namespace
}  // namespace fovea::test

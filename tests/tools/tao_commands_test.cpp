#include <opencv2/imgcodecs.hpp>

#include <fovea/core/base/json.h>
#include <fovea/data/image/image.h>
#include <fovea/data/synthetic/shapes.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/tao/mounts.h>

namespace fovea::test {
namespace {

struct SampleRun {
  const char* network;
  const char* spec;
  Words shorter;
};

/// The container's folders of NVIDIA's sample specs, filled from the public data.
class TaoSampleRun : public Project, public testing::WithParamInterface<SampleRun> {
 protected:
  void SetUp() override {
    if (!public_data("../tao_specs")) GTEST_SKIP() << no_public_data;
    folder_.write(
        ".tao_mounts.json",
        R"({"Mounts": [{"source": "w", "destination": "/workspace/tao-experiments"}, {"source": "w/data", "destination": "/data"}]})");
  }
  static std::string sample(const std::string& name) { return public_data("../tao_specs").value() / name; }

  /// Calls `use` for the first `count` files of a public folder.
  static void for_first(const std::string& folder, size_t count, const std::function<void(const Path&)>& use) {
    const std::set<Path> files(std::filesystem::directory_iterator(public_data(folder).value()), {});
    std::for_each_n(files.begin(), count, use);
  }
  void copy(const std::string& from, const Path& to, size_t count) const {
    for_first(from, count, [&](const Path& file) { folder_.write("w/data" / to / file.filename(), read_file(file)); });
  }

  void prepare(const std::string& network) const {
    if (network.starts_with("classification")) {
      for (const Path split : {"split/train", "split/val", "split/test", "cats_dogs_dataset/training_set/training_set",
                               "cats_dogs_dataset/val_set/val_set", "cats_dogs_dataset/test_set/test_set"}) {
        for (const std::string name : {"daisy", "roses"}) copy("flowers/" + name, split / name, 2);
      }
    } else if (network == "segformer") {
      for (const std::string split : {"train", "val", "test"}) {
        copy("camvid/" + split, "images/" + split, 2);
        for_first("camvid/" + split + "annot", 2, [&](const Path& file) {
          write_image(folder_ / "w/data/masks" / split / file.filename(), cv::imread(file, cv::IMREAD_GRAYSCALE) == 3);
        });
      }
    } else if (network == "mask_rcnn") {
      const Path coco = public_data("coco_tiny").value();
      for (const std::string split : {"train", "val"})
        succeeded({network, "dataset_convert", "-i", coco / (split + "2017"), "-a",
                   coco / ("annotations/instances_" + split + "2017.json"), "-o", "w/data/maskrcnn", "-t", split,
                   "--include_masks"});
    } else {
      for (const auto& [images, labels] : {std::pair("training/image_2", "training/label_2"),
                                           {"kitti_split/training/image", "kitti_split/training/label"},
                                           {"kitti_split/val/image", "kitti_split/val/label"}}) {
        copy("kitti_tiny/training/image_2", images, 15);
        copy("kitti_tiny/training/label_2", labels, 15);
      }
      const std::map<std::string, std::string> prefixes{
          {"ssd", "ssd/tfrecords/kitti_train"},
          {"detectnet_v2", "tfrecords/kitti_trainval/kitti_trainval"},
          {"faster_rcnn", "faster_rcnn/tfrecords/kitti_trainval/kitti_trainval"}};
      succeeded(
          {network, "dataset_convert", "-d",
           sample(network == "ssd" ? "ssd_tfrecords_kitti_train.txt" : "detectnet_v2_tfrecords_kitti_trainval.txt"),
           "-o", "/workspace/tao-experiments/data/" + prefixes.at(network)});
    }
  }
};

TEST_P(TaoSampleRun, TrainsEvaluatesAndExports) {
  const auto& [network, spec, shorter] = GetParam();
  prepare(network);
  const auto step = [&](const std::string& subtask, const std::string& results, Words words) {
    words.insert(words.begin(),
                 {"model", network, subtask, "-e", sample(spec), "-r", "/workspace/tao-experiments/" + results, "-k",
                  "nvidia_tlt", "model.pretrained=null", "train.batch_size=2"});
    words.insert(words.end(), shorter.begin(), shorter.end());
    const Finished finished = succeeded(words);
    EXPECT_TRUE(finished.out.ends_with("\nExecution status: PASS\n")) << finished.out;
    EXPECT_EQ(last_status("w/" + results).at("status").text(), "SUCCESS");
    return finished;
  };
  step("train", "run", {"train.epochs=null", "train.steps=2", "train.optimizer.lr=1e-5"});
  const std::string model = "/workspace/tao-experiments/run/checkpoints/best.safetensors";
  step("evaluate", "scores", {"-m", model});
  EXPECT_FALSE(last_status("w/scores").at("kpi").keys().empty());
  EXPECT_MENTIONS(step("export", "out", {"-m", model, "-o", "w/out/model.onnx", "--gen_ds_config"}).err,
                  "ONNX Runtime matches the checkpoint");
  EXPECT_MENTIONS(read_file(folder_ / "w/out/nvinfer_config.txt"), "onnx-file=model.onnx");
  if (std::string(network) != "detectnet_v2") return;
  succeeded({network, "inference", "-e", sample("detectnet_v2_inference_kitti_tlt.txt"), "-m", model, "-k",
             "nvidia_tlt", "-i", "/data/kitti_split/val/image", "-r", "found"});
  EXPECT_TRUE(exists(folder_ / "found/labels/000000.txt"));
}

INSTANTIATE_TEST_SUITE_P(
    Each, TaoSampleRun,
    testing::Values(
        SampleRun{"detectnet_v2", "detectnet_v2_train_resnet18_kitti.txt", {"model.input_size=[96, 320]"}},
        SampleRun{"detectnet_v2", "detectnet_v2_retrain_resnet18_kitti_qat.txt", {"model.input_size=[96, 320]"}},
        SampleRun{"ssd", "ssd_train_resnet18_kitti.txt", {}},
        SampleRun{"faster_rcnn",
                  "faster_rcnn_default_spec_resnet18.txt",
                  {"model.input_size=[96, 320]", "model.rpn.proposals=50"}},
        SampleRun{"mask_rcnn",
                  "maskrcnn_train_resnet50.txt",
                  {"model.input_size=[64, 64]", "model.rpn.proposals=16", "model.box_head.samples=16",
                   "model.nms.max_detections=2"}},
        SampleRun{"classification_tf1", "classification_tf1_spec.cfg", {}},
        SampleRun{"classification_pyt", "classification_pyt_tao5_train_cats_dogs.yaml", {"model.input_size=64"}},
        SampleRun{"classification_pyt", "classification_pyt_tao6_train_cats_dogs.yaml", {"model.input_size=64"}},
        SampleRun{"segformer", "segformer_tao5_train_isbi.yaml", {"model.input_size=64"}},
        SampleRun{"segformer", "segformer_tao6_train_isbi.yaml", {"model.input_size=64"}}),
    [](const auto& entry) { return Path(entry.param.spec).stem().string(); });

class TaoForm : public Project {};

TEST_F(TaoForm, FlagsAreTranslatedOrSaidToMeanNothing) {
  const Finished trained = succeeded({"classification", "train", "--experiment_spec_file=spec.yaml", "--results_dir",
                                      "r", "--gpus", "2", "--init_epoch", "3", "--log_file", "x"});
  EXPECT_MENTIONS(trained.err, "--init_epoch has no meaning here");
  EXPECT_EQ(trained.out.find("Execution status"), trained.out.rfind("Execution status"));
  const std::vector<std::string> lines = lines_of(read_file(folder_ / "r/status.json"));
  const Tree epoch = parse_json(lines.at(1), "status.json");
  EXPECT_TRUE(epoch.at("eta").text().starts_with("0:00:"));
  EXPECT_GT(epoch.at("graphical").at("loss").number(), 0);
  EXPECT_EQ(last_status("r").at("kpi").at("val_acc_1").number(), last_status("r").at("kpi").at("top1").number());

  succeeded({"classification", "prune", "-m", "r/checkpoints/best.safetensors", "-o", "p.hdf5", "-pth", "0.9", "-nf",
             "8", "-pg", "4", "-eq", "intersection", "-n", "max", "-r", "pruning"});
  EXPECT_LT(last_status("pruning").at("kpi").at("pruning_ratio").number(), 0.5);
  succeeded({"classification_pyt", "export", "export.checkpoint=p.hdf5", "export.onnx_file=p.etlt"});
  EXPECT_EQ(read_file(folder_ / "labels.txt"), "circle;cross;square;triangle\n");

  const Finished wrong = fovea({"ssd", "evaluate", "-e", "spec.yaml", "-r", "e"});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_EQ(wrong.out, "Execution status: FAIL\n");
  EXPECT_MENTIONS(last_status("e").at("message").text(), "is a spec for classification, but the command is for ssd");
  expect_refusal({"ssd", "trian"}, "did you mean 'train'");
  expect_refusal({"classification", "evaluate", "-e", "spec.yaml", "-m", "none/weights/resnet_080.hdf5"},
                 "checkpoints/best.safetensors");
}

TEST_F(TaoForm, TheSpecsOwnKeyModelAndNmsCount) {
  write_project("ssd");
  const auto write_spec = [&](int top_k) {
    folder_.write(
        "ssd.txt",
        fmt::format(
            R"(enc_key: "secret-word" ssd_config {{ arch: "resnet" nlayers: 10 scales: "[0.2, 0.4, 0.6, 0.8]" }} nms_config {{ top_k: {} confidence_threshold: 0 }}
augmentation_config {{ output_width: 96 output_height: 64 }} training_config {{ num_epochs: 1 batch_size_per_gpu: 4 }} inference_config {{ model: "run/weights/ssd_001.hdf5" }}
dataset_config {{ data_sources {{ image_directory_path: "images" label_directory_path: "labels" }} }})",
            top_k));
  };
  write_spec(200);
  EXPECT_FALSE(mentions(succeeded({"ssd", "train", "-e", "ssd.txt", "results_dir=other", "train.results_dir=run"}).err,
                        "secret-word"));
  succeeded({"info", "run/checkpoints/best.safetensors", "-k", "secret-word"});
  expect_refusal({"info", "run/checkpoints/best.safetensors", "-k", "other"}, "another key");
  write_spec(2);
  succeeded({"ssd", "inference", "-e", "ssd.txt", "-i", "images", "-r", "found", "-t", "0"});
  EXPECT_EQ(lines_of(read_file(folder_ / "found/labels/0000.txt")).size(), 2);
}

class Conversion : public Project {
 protected:
  Conversion() { write_project("detectnet"); }
};

TEST_F(Conversion, LabelsSurviveARoundThroughEveryFormat) {
  succeeded({"dataset-convert", "--from", "kitti", "--images", "images", "--labels", "labels", "--to", "coco", "-o",
             "first"});
  succeeded({"dataset-convert", "--from", "coco", "--images", "first/train/images", "--labels",
             "first/train/labels.json", "--to", "voc", "-o", "voc"});
  succeeded({"dataset-convert", "--from", "voc", "--images", "voc/train/images", "--labels", "voc/train/labels", "--to",
             "tfrecord", "--shards", "20", "-o", "records"});
  EXPECT_TRUE(exists(folder_ / "records/train/train-00007-of-00008.tfrecord"));
  succeeded({"dataset-convert", "--from", "tfrecord", "--labels", "records/train", "--to", "kitti", "-o", "last"});
  for (int index = 0; index < 8; ++index) {
    const std::vector<std::string> expected = lines_of(read_file(folder_ / fmt::format("labels/000{}.txt", index)));
    const std::vector<std::string> actual =
        lines_of(read_file(folder_ / fmt::format("last/train/labels/000{}.txt", index)));
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t line = 0; line < actual.size(); ++line) {
      EXPECT_EQ(split(actual[line], ' ')[0], split(expected[line], ' ')[0]);
      for (size_t field = 4; field < 8; ++field)
        EXPECT_NEAR(std::stod(split(actual[line], ' ')[field]), std::stod(split(expected[line], ' ')[field]), 1e-3);
    }
  }
  succeeded({"dataset-convert", "-e", "spec.yaml", "dataset.val=null", "--val-fraction", "0.3", "--to", "voc", "-o",
             "split"});
  EXPECT_FALSE(is_empty(folder_ / "split/val/labels"));
  expect_refusal({"dataset-convert", "-e", "spec.yaml", "--to", "voc", "-o", "labels"}, "is no empty folder");
}

TEST_F(Conversion, AnEmptyACutAndAChangedShardStopTrainingByName) {
  succeeded({"dataset-convert", "-e", "spec.yaml", "--to", "tfrecord", "--shards", "2", "-o", "records"});
  const Path shard = "records/train/train-00001-of-00002.tfrecord";
  const std::string whole = read_file(folder_ / shard);
  uint64_t first_length = 0;
  std::memcpy(&first_length, whole.data(), sizeof(first_length));
  const size_t second = first_length + 16;
  const auto flipped = [&](size_t place) {
    return whole.substr(0, place) + static_cast<char>(whole[place] ^ 1) + whole.substr(place + 1);
  };
  const Words command{"train",         "-e", "spec.yaml", "dataset.format=tfrecord", "dataset.train=records/train/*",
                      "train.epochs=1"};
  folder_.write(shard, "");
  expect_refusal(command, shard.string() + ", record 1 at byte 0");
  for (const std::string& damaged :
       {whole.substr(0, second + 100), whole.substr(0, second + 5), flipped(second + 1), flipped(second + 500)}) {
    folder_.write(shard, damaged);
    expect_refusal(command, fmt::format("{}, record 2 at byte {}", shard.string(), second));
  }
  EXPECT_FALSE(exists(folder_ / "run/checkpoints/last.safetensors"));
  folder_.write(shard, whole);
  succeeded(command);
}

}  // namespace

}  // namespace fovea::test

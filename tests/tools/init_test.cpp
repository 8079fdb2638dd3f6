#include <fovea/core/base/json.h>
#include <fovea/data/image/image.h>
#include <fovea/models/networks.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/workflows/dataset_layout.h>
#include <fovea/tools/workflows/synthetic.h>

namespace fovea::test {
namespace {

std::string layout_of(const std::string& task, const std::vector<std::string>& files,
                      const std::map<std::string, std::string>& contents = {}) {
  const TempFolder folder;
  for (const std::string& name : files) folder.write(name, "x");
  for (const auto& [name, content] : contents) folder.write(name, content);
  std::string text = to_json(recognize_layout(folder.path(), task));
  std::erase(text, '"');
  return text;
}

TEST(Layouts, ClassFoldersAreFoundAtAnyDepth) {
  EXPECT_EQ(layout_of("classification", {"train/1.jpg", "testudo/1.jpg", "car/old/1.jpg", "notes.txt"}),
            "{format: folder, train: {images: .}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("classification", {"train/a/1.jpg", "train/b/1.jpg", "valid/a/2.jpg", "test/unlabelled.jpg"}),
            "{format: folder, train: {images: train}, val: {images: valid}}");
  EXPECT_EQ(layout_of("classification", {"pets/cat/1.jpg", "pets/dog/1.jpg"}),
            "{format: folder, train: {images: pets}, val_fraction: 0.2}");
  EXPECT_FAILS(InputError, layout_of("classification", {"1.jpg"}), "a folder of images for each class");
}

TEST(Layouts, LabelsArePairedWithTheirImages) {
  const std::string coco = R"({"categories": [], "images": [{"file_name": "1.jpg"}], "annotations": [{"bbox": []}]})";
  EXPECT_EQ(layout_of("detection", {"train/1.jpg", "valid/1.jpg"},
                      {{"train/_annotations.coco.json", coco}, {"valid/_annotations.coco.json", coco}}),
            "{format: coco, train: {images: train, labels: train/_annotations.coco.json}, val: {images: valid, labels: "
            "valid/_annotations.coco.json}}");
  EXPECT_EQ(layout_of("detection", {"1.jpg", "1.xml"}),
            "{format: voc, train: {images: ., labels: .}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("detection", {"training/image_2/1.png", "training/calib/1.txt", "training/label_2/1.txt",
                                    "testing/image_2/1.png"}),
            "{format: kitti, train: {images: training/image_2, labels: training/label_2}, val_fraction: 0.2}");
  EXPECT_EQ(layout_of("detection", {"images/1.jpg", "images/2.jpg", "labels/1.txt", "labels/2.txt"},
                      {{"train.txt", "1"}, {"val.txt", "2"}}),
            "{format: kitti, train: {images: images, labels: labels, list: train.txt}, val: {images: images, labels: "
            "labels, list: val.txt}}");
  EXPECT_EQ(layout_of("segmentation",
                      {"images/train/1.png", "images/val/1.png", "masks/train/1_mask.png", "masks/val/1_mask.png"}),
            "{format: masks, train: {images: images/train, labels: masks/train}, val: {images: images/val, labels: "
            "masks/val}}");
  EXPECT_EQ(layout_of("instances", {"train-00000-of-00002.tfrecord", "train-00001-of-00002.tfrecord", "val.record"}),
            "{format: tfrecord, train: {labels: train-*}, val: {labels: val.record}}");
  EXPECT_FAILS(InputError, layout_of("detection", {"a/1.jpg"}), "VOC or KITTI files of the same names");
}

class EveryInit : public Project, public testing::WithParamInterface<std::string> {};

TEST_P(EveryInit, WritesASpecThatTrains) {
  Random random(Stream::synthetic, {});
  (GetParam() == "classification" ? write_shape_folders
   : GetParam() == "segformer"    ? write_shape_masks
                                  : write_shape_objects)(folder_ / "my #1: ${data}", 12, random);
  succeeded({"init", GetParam(), "my #1: ${data}", "-o", "specs/new.yaml"});
  EXPECT_MENTIONS(read_file(folder_ / "specs/new.yaml"), "pretrained: timm/resnet18.a1_in1k");
  succeeded({"train", "-e", "specs/new.yaml", "model.pretrained=null", "train.epochs=null", "train.steps=1",
             "train.batch_size=2"});
  expect_refusal({"init", GetParam(), "my #1: ${data}", "-o", "specs/new.yaml"}, "exists, and is not replaced");
}

INSTANTIATE_TEST_SUITE_P(Networks, EveryInit, testing::ValuesIn(networks().names()),
                         [](const auto& entry) { return entry.param; });

class Init : public Project {};

TEST_F(Init, FlagsVoidAndNoClass) {
  const auto spec_with = [&](int seam) {
    cv::Mat mask(40, 80, CV_8U);
    for (int column = 0; column < mask.cols; ++column)
      mask.col(column) = seam > 0 && column % 16 == 0 ? seam : column / 20;
    write_image(folder_ / "set/masks/a.png", mask);
    write_image(folder_ / "set/images/a.png", mask);
    return succeeded({"init", "segformer", "set"}).out;
  };
  EXPECT_FALSE(mentions(spec_with(0), "ignore_index"));
  EXPECT_MENTIONS(spec_with(4), "  # ignore_index: 4   # looks like void");
  EXPECT_MENTIONS(spec_with(250), "\n  ignore_index: 250");
}

TEST_F(Init, CompletionOffersCommandsFlagsAndKeys) {
  folder_.write("completion.sh", succeeded({"completion"}).out);
  const auto offered = [&](Words typed) {
    typed.insert(
        typed.begin(),
        {"/bin/bash", "-c",
         R"(. ./completion.sh; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _fovea; echo "${COMPREPLY[*]}")", "bash"});
    return Program(typed, folder_.path()).wait().out;
  };
  EXPECT_EQ(offered({"fovea", "ex"}), "export\n");
  EXPECT_EQ(offered({"fovea", "init", "s"}), "segformer ssd\n");
  EXPECT_EQ(offered({"fovea", "prune", "--gr"}), "--granularity\n");
  EXPECT_EQ(offered({"fovea-train", "--dr"}), "--dry-run\n");
  EXPECT_EQ(offered({"fovea", "train", "train.batch"}), "train.batch_size=\n");
}

}  // namespace

}  // namespace fovea::test

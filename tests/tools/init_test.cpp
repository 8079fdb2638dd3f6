#include <fovea/data/image/image.h>
#include <fovea/data/synthetic/shapes.h>
#include <fovea/models/networks.h>
#include <fovea/tests/tools/program.h>

namespace fovea::test {
namespace {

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

TEST_F(Init, KeepsSpreadGreysAsClasses) {
  cv::Mat mask(40, 90, CV_8U);
  for (int column = 0; column < mask.cols; ++column) mask.col(column) = std::min(255, column / 30 * 128);
  write_image(folder_ / "set/masks/a.png", mask);
  write_image(folder_ / "set/images/a.png", mask);
  EXPECT_FALSE(mentions(succeeded({"init", "segformer", "set"}).out, "ignore_index"));
}

TEST_F(Init, LeavesOutAnEmptyParentCategoryAndRefusesBoxesForMasks) {
  write_image(folder_ / "set/a.png", cv::Mat::zeros(64, 64, CV_8UC3));
  folder_.write("set/labels.json", R"({"images": [{"id": 1, "file_name": "a.png"}],
      "categories": [{"id": 0, "name": "animals"}, {"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
      "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [5, 5, 30, 30]}]})");
  EXPECT_MENTIONS(succeeded({"init", "ssd", "set"}).out, "classes: [cat, dog]");
  expect_refusal({"init", "mask_rcnn", "set"}, "no masks");
}

TEST_F(Init, KeepsAnchorsLargerThanTheirMapsCells) {
  write_image(folder_ / "set/a.png", cv::Mat::zeros(240, 320, CV_8UC3));
  folder_.write("set/labels.json",
                R"({"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "cell"}],
      "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [5, 5, 19, 19]}]})");
  // 19, 40, 80, 160 and 200 pixels
  EXPECT_MENTIONS(succeeded({"init", "ssd", "set"}).out, "scales: [0.08, 0.17, 0.33, 0.67, 0.83]");
  EXPECT_MENTIONS(succeeded({"init", "faster_rcnn", "set"}).out, "anchor_sizes: [19, 27, 40, 80, 160]");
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

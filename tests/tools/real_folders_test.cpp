#include <fovea/core/base/json.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/data/tiffs.h>
#include <fovea/tests/support/support.h>
#include <fovea/tools/run/datasets.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/workflows/check.h>
#include <fovea/tools/workflows/init.h>

namespace fovea::test {
namespace {

/// `init` on a folder of six 48 x 32 images, and `check` on what it writes.
class RealFolders : public testing::Test {
 protected:
  /// The pattern has "{}" for the image's number.
  void write_each(const std::string& pattern, const std::function<std::string(int)>& content) const {
    for (int number = 0; number < 6; ++number)
      folder_.write("data/" + fmt::format(fmt::runtime(pattern), number), content(number));
  }

  void photos(const std::string& pattern, int seed = 1) const {
    write_each(pattern,
               [&](int number) { return encoded(picture({48, 32}, seed + number), Path(pattern).extension()); });
  }

  /// Upright stripes of these colours.
  void masks(const std::string& pattern, const std::vector<cv::Scalar>& colours) const {
    cv::Mat rgb(32, 48, CV_8UC3);
    for (int column = 0; column < rgb.cols; ++column) rgb.col(column) = colours[column * colours.size() / rgb.cols];
    write_each(pattern, [&](int) { return encoded(rgb, Path(pattern).extension()); });
  }

  static std::vector<cv::Scalar> greys(const std::vector<double>& values) {
    std::vector<cv::Scalar> colours;
    std::ranges::transform(values, std::back_inserter(colours), cv::Scalar::all);
    return colours;
  }

  std::string init(const InitOptions& options = {}) {
    const std::string text = preset_spec(folder_ / "data", options);
    spec_ = read_spec(folder_.write("spec.yaml", text), {"model.pretrained=null", "device=cpu"});
    report_ = check(spec_);
    EXPECT_TRUE(report_.errors.empty()) << text << report_.describe();
    return text;
  }

  std::string classes() const { return first_few(report_.classes.names(), 30); }

  TempFolder folder_;
  Spec spec_;
  CheckReport report_;
};

TEST_F(RealFolders, ColourMasksArePairedBySuffixAndNamedByTheirTable) {
  photos("Raw/x{}.png");
  masks("Labeled/x{}_L.png", {{128, 64, 128}, {0, 0, 0}, {64, 0, 128}});
  for (const auto& [name, text] :
       {std::pair("label_colors.txt", "128 64 128\tRoad\n0 0 0\t\tVoid\n64 0 128 Car 2\n"),
        {"class_dict.csv", "name,r,g,b\r\nRoad, 128, 64, 128\r\nVoid,0,0,0\r\nCar 2,64,0,128\r\n"},
        {"labelmap.txt", "# label:color_rgb:parts:actions\nRoad:128,64,128::\nVoid:0,0,0::\nCar 2:64,0,128::\n"}}) {
    const Path table = folder_.write(Path("data") / name, text);
    EXPECT_MENTIONS(init(), "train: {images: Raw, labels: Labeled}");
    EXPECT_EQ(classes(), "Road, Car 2") << name;
    EXPECT_EQ(cv::countNonZero(open_training_data(spec_).train->get(0).mask == ignored_pixel), 16 * 32);
    std::filesystem::remove(table);
  }
}

TEST_F(RealFolders, IndexMasksMayBeTiffsAndTakeTheirNamesFromAList) {
  photos("images/{}.png");
  masks("masks/{}.tif", greys({0, 1, 2}));
  folder_.write("data/class_names.txt", "sky\nvoid\nsea\n");
  init();
  EXPECT_EQ(classes(), "sky, sea");
  EXPECT_EQ(open_training_data(spec_).train->get(0).mask.at<int16_t>(0, 47), 1);
}

TEST_F(RealFolders, BothNamesMayHaveASuffix) {
  photos("train/{}_sat.jpg");
  masks("train/{}_mask.png", greys({0, 255}));
  EXPECT_MENTIONS(init(), R"(image_suffix: "_sat")");
}

TEST_F(RealFolders, CityscapesHasItsNineteenClasses) {
  for (const std::string split : {"train", "val", "test"}) {
    photos("leftImg8bit/" + split + "/ulm/ulm_{}_leftImg8bit.png", 10 * static_cast<int>(split.size()));
    for (const char* kind : {"labelIds", "instanceIds", "color"})
      masks("gtFine/" + split + "/ulm/ulm_{}_gtFine_" + kind + ".png", greys({0, 7, 26}));
  }
  EXPECT_FALSE(mentions(init(), "test:"));
  EXPECT_EQ(report_.classes.size(), 19);
  const cv::Mat_<int16_t> mask = open_training_data(spec_).val->get(0).mask;
  EXPECT_EQ((std::array<int, 3>{mask(0, 0), mask(0, 24), mask(0, 47)}), (std::array<int, 3>{ignored_pixel, 0, 13}));
}

TEST_F(RealFolders, PreviewsAndAnotherTasksMasksAreNoData) {
  photos("JPEGImages/{}.jpg");
  photos("AnnotationsVisualization/{}.jpg", 9);
  masks("SegmentationObject/{}.png", greys({0, 1, 2}));
  EXPECT_FAILS(InputError, init({.network = "segformer"}), "--images and --labels");
  // Each image has a rare class of its own, beside one that all share.
  write_each("Annotations/{}.xml", [](int number) {
    constexpr const char* box = "<bndbox><xmin>3</xmin><ymin>3</ymin><xmax>30</xmax><ymax>20</ymax></bndbox>";
    return fmt::format(
        "<annotation><object><name>cat</name>{0}</object><object><name>rare{1}</name>{0}</object></annotation>", box,
        number);
  });
  EXPECT_MENTIONS(init(), "train: {images: JPEGImages, labels: Annotations}");
  EXPECT_EQ(report_.splits.at(1).images, 1);
}

TEST_F(RealFolders, FlagsSettleWhatNamesDoNot) {
  photos("a/{}.png");
  photos("b/{}.png", 9);
  masks("c/{}.png", greys({0, 1}));
  EXPECT_MENTIONS(init({.images = folder_ / "data/b", .labels = folder_ / "data/c"}), "type: segformer");
  EXPECT_EQ(spec_.dataset.train.at(0).images, "b");
}

TEST_F(RealFolders, ASplitThatCannotServeIsLeftOut) {
  photos("train/images/{}.jpg");
  photos("test/images/{}.jpg", 9);
  write_each("train/labels/{}.txt", [](int) { return "0 0.5 0.5 0.4 0.4"; });
  folder_.write("data/data.yaml", "train: ../train/images\nval: ../train/images\ntest: ../test/images\nnames: [cat]\n");
  const std::string text = init();
  EXPECT_MENTIONS(text, "val_fraction: 0.2");
  EXPECT_MENTIONS(text, "# test: ");
  write_each("train/images/{}.jpg", [](int) { return encoded(picture({48, 32})); });
  EXPECT_FALSE(mentions(init(), "val_fraction"));
}

TEST_F(RealFolders, LabelmeFeedsEveryTask) {
  photos("{}.jpg");
  write_each("{}.json", [](int number) {
    return fmt::format(
        R"({{"imagePath": "", "flags": {{"odd": {}, "even": {}}}, "shapes": [{{"label": "cat", "points": [[3, 3], [40, 5], [20, 30]]}}]}})",
        number % 2 == 1, number % 2 == 0);
  });
  EXPECT_MENTIONS(init(), "type: mask_rcnn");
  for (const auto& [network, expected] :
       {std::pair("detectnet", "cat"), {"segformer", "_background_, cat"}, {"classification", "even, odd"}}) {
    EXPECT_MENTIONS(init({.network = network}), "format: labelme");
    EXPECT_EQ(classes(), expected);
  }
}

TEST_F(RealFolders, ATableWithSeveralLabelsMakesAMultiLabelSpec) {
  photos("images/{}.jpg");
  folder_.write("data/train.csv", "id,tags\n0,cat\n1,dog\n2,cat dog\n3,cat\n4,dog\n5,\n");
  EXPECT_MENTIONS(init(), "multi_label: true");
  EXPECT_EQ(classes(), "cat, dog");
  EXPECT_MENTIONS(
      check(read_spec(folder_ / "spec.yaml", {"model.multi_label=false", "model.pretrained=null"})).describe(),
      "train.csv:4: 2.jpg has the labels cat, dog");
}

TEST_F(RealFolders, ATableOfOtherThingsLeavesTheClassesToTheFolders) {
  photos("cat/c{}.jpg");
  photos("dog/d{}.jpg", 9);
  folder_.write("data/metadata.csv", "file_name,camera\nc0.jpg,left\nc1.jpg,right\nd0.jpg,left\nd1.jpg,right\n");
  init();
  EXPECT_EQ(classes(), "cat, dog");
  init({.labels = folder_ / "data/metadata.csv"});
  EXPECT_EQ(classes(), "left, right");
}

TEST_F(RealFolders, EachSplitOfATableGetsItsOwnImages) {
  photos("train/{}.jpg");
  photos("test/{}.jpg", 9);
  folder_.write("data/labels.csv", "file,label,split\n0.jpg,a,train\n1.jpg,a,train\n2.jpg,b,train\n0.jpg,b,test\n");
  EXPECT_MENTIONS(init(), "test: {images: test, labels: labels.csv}");
}

TEST_F(RealFolders, DeepImagesGetTheirBandsAndCheckSaysWhatIsLostWithout) {
  for (const std::string name : {"cold", "warm"}) {
    write_each(name + "/{}.tif", [&](int number) {
      cv::Mat values(32, 48, CV_16U);
      cv::RNG(number + name[0]).fill(values, cv::RNG::UNIFORM, 7454, 7665);
      return tiff_of({values});
    });
  }
  init();
  EXPECT_EQ(spec_.network->options.scaled_bands(), (std::vector<Band>{{1, 7454, 7664}}));
  EXPECT_TRUE(report_.warnings.empty()) << report_.describe();
  const Overrides as_rgb{"model.bands=null", "model.band_low=null", "model.band_high=null", "model.pretrained=null"};
  EXPECT_MENTIONS(check(read_spec(folder_ / "spec.yaml", as_rgb)).describe(), "images that 8 bits flatten (12)");

  for (const std::string name : {"cold", "warm"})
    write_each(name + "/{}.tif", [&](int number) {
      return tiff_of({cv::Mat(cv::Mat(32, 48 * 5, CV_16U, cv::Scalar(number + name[0])).reshape(5))});
    });
  EXPECT_MENTIONS(init(), "groups: [{match: backbone.features.0.0, lr_scale: ");
}

TEST_F(RealFolders, SmallObjectsGetTilesAndRareClassesMoreTurns) {
  write_each("images/{}.jpg", [](int number) { return encoded(picture({1500, 1000}, number + 1)); });
  write_each("labels/{}.txt", [](int number) {
    std::string lines = number < 3 ? "1 0.9 0.9 0.01 0.015\n" : "";
    for (int index = 1; index < 9; ++index) lines += fmt::format("0 0.{} 0.5 0.01 0.015\n", index);
    return lines;
  });
  EXPECT_MENTIONS(init({.device = DeviceChoice::cpu}), "resize: tiles");
  EXPECT_EQ(spec_.network->options.input_size, (std::array{320, 320}));
  EXPECT_EQ(spec_.dataset.sampling, Sampling::repeat_factor);
  spec_.dataset.sampling = Sampling::uniform;
  EXPECT_MENTIONS(check(spec_).describe(), "'1' has 1 for every");
}

TEST_F(RealFolders, AClassifiersRareClassesAreBalancedAndScoredAlike) {
  for (int number = 0; number < 64; ++number)
    folder_.write(fmt::format("data/{}/{}.jpg", number < 4 ? "cracked" : "sound", number),
                  encoded(picture({32, 32}, number + 1)));
  EXPECT_MENTIONS(init(), "these classes are rare: cracked");
  EXPECT_EQ(spec_.dataset.sampling, Sampling::balanced);
  EXPECT_EQ(spec_.train.best_metric, "macro_f1");
}

}  // namespace

}  // namespace fovea::test

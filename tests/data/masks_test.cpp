#include <set>

#include <fovea/core/base/file_handles.h>
#include <fovea/data/formats/masks.h>
#include <fovea/data/transforms/segmentation.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

class Masks : public testing::Test {
 protected:
  Masks() { options_.train = {{folder_ / "images", folder_ / "masks"}}; }

  /// An image, and a mask of one row.
  void add(const Path& image, const Path& mask, const cv::Mat& row) const {
    folder_.write(image, encoded(picture({row.cols, 1}), image.extension()));
    make_folder((folder_ / mask).parent_path());
    cv::imwrite(folder_ / mask, row);
  }

  void add(const std::vector<uchar>& values) const {
    add("images/a.jpg", "masks/a.png", cv::Mat(values).reshape(1, std::vector{1, static_cast<int>(values.size())}));
  }

  /// Each pixel's class, or "-" where it is ignored; the images are parted by "|".
  std::string read(Split split = Split::train, std::optional<ClassTable> classes = std::nullopt) const {
    if (!classes && !options_.classes.empty()) classes = ClassTable(options_.classes);
    const Records records = format_.read_or_throw(options_.sources(split), options_, classes);
    std::string text;
    for (const Record& record : records.items) {
      if (!text.empty()) text += "| ";
      for (const int16_t label : cv::Mat_<int16_t>(record.read_mask()))
        text += (label < 0 ? "-" : records.classes.name(label)) + " ";
    }
    return std::string(trim(text));
  }

  TempFolder folder_;
  DatasetOptions options_;
  MasksFormat format_;
  LogCapture logged_;
};

TEST_F(Masks, GiveTheSameLabelsInEveryLayout) {
  options_.classes = {"sky", "road", "car"};
  const cv::Mat grey = cv::Mat_<uchar>({1, 4}, {0, 2, 1, 255});
  const auto merged = [](const std::vector<cv::Mat>& planes) {
    cv::Mat image;
    cv::merge(planes, image);
    return image;
  };
  const cv::Mat deep = cv::Mat_<uint16_t>(grey);
  for (const auto& [extension, mask] :
       std::vector<std::pair<std::string, cv::Mat>>{{".png", grey},
                                                    {".png", deep},
                                                    {".png", merged({grey, grey, grey})},
                                                    {".png", merged({grey, grey, grey, 255 - grey})},
                                                    {".png", merged({deep, deep, deep})},
                                                    {".bmp", grey},
                                                    {".tif", deep},
                                                    {".tif", cv::Mat_<float>(grey)}}) {
    std::filesystem::remove_all(folder_ / "masks");
    add("images/a.jpg", "masks/a" + extension, mask);
    EXPECT_EQ(read(), "sky car road -") << extension << " " << cv::typeToString(mask.type());
  }
  EXPECT_MENTIONS(logged_.text(), "255, as in " + (folder_ / "masks/a.png").string() + ", is ignored");
}

TEST_F(Masks, ColoursGoByThePaletteAndUnknownOnesAreListedWithAFile) {
  add("images/a.jpg", "masks/a.png", cv::Mat_<cv::Vec3b>({1, 3}, {{0, 0, 200}, {0, 0, 0}, {9, 8, 7}}));
  add("images/b.jpg", "masks/b.png", cv::Mat::zeros(1, 2, CV_8UC3));
  EXPECT_FAILS(InputError, read(), "give each its class");
  format_.masks.palette.entries = {{"roof", {200, 0, 0}}, {"ignore", {0, 0, 0}}};
  EXPECT_FAILS(InputError, read(), "[7, 8, 9] in " + (folder_ / "masks/a.png").string());
  format_.masks.palette.entries.push_back({"lawn", {7, 8, 9}});
  EXPECT_EQ(read(), "roof - lawn | - -");

  format_.masks.palette.entries = {{"0", {7, 8, 9}}, {"1", {200, 0, 0}}, {"2", {0, 0, 0}}};
  format_.masks.ignore_index = 2;
  options_.classes = {"first", "second"};
  EXPECT_EQ(read(), "second - first | - -");
}

TEST_F(Masks, ZeroAnd255AreTwoClassesAndNeverSilentlyOne) {
  add({0, 255});
  EXPECT_EQ(read(), "0 255");
  options_.classes = {"membrane", "cell"};
  EXPECT_EQ(read(), "membrane cell");
  EXPECT_MENTIONS(logged_.text(), "255 is the second class, 'cell'");
  format_.masks.ignore_index = 255;
  EXPECT_FAILS(InputError, read(), "remove dataset.ignore_index");
}

TEST_F(Masks, TheTrainingSplitDecidesWhat255Is) {
  add({0, 1, 255});
  add("val/a.jpg", "val_masks/a.png", cv::Mat_<uchar>({1, 2}, {0, 255}));
  options_.val = {{folder_ / "val", folder_ / "val_masks"}};
  options_.classes = {"ground", "crack"};
  EXPECT_EQ(read(Split::val), "ground -");
}

TEST_F(Masks, WithoutClassesTheValuesAreTheirNames) {
  add({0, 128, 255});
  EXPECT_EQ(read(), "0 128 255");
  add({10, 2, 255});
  EXPECT_EQ(read(), "10 2 -");
  options_.classes = {"2", "10"};  // as the resolved spec then has them
  EXPECT_EQ(read(), "10 2 -");
  add({1, 2});
  EXPECT_FAILS(InputError, read(), "1 value outside the 2 classes");
}

TEST_F(Masks, TheClassMapTakesValuesAndNamesAndAModelsClassesMatchByName) {
  add({0, 1, 2, 70, 80, 90});
  options_.classes = {"sky", "car", "van"};
  options_.class_map = {{"70", "sky"}, {"80", "ignore"}, {"90", "1"}, {"Van", "car"}};
  EXPECT_EQ(read(), "sky car car sky - car");
  EXPECT_EQ(read(Split::train, ClassTable({"CAR", "SKY"})), "SKY CAR CAR SKY - CAR");
}

TEST_F(Masks, FoundClassesMeanTheSameInLaterSplitsAfterAMerge) {
  add({0, 1, 2, 3});
  options_.class_map = {{"0", "ground"}, {"1", "ground"}};
  EXPECT_EQ(read(), "ground ground 2 3");
  EXPECT_EQ(read(Split::train, ClassTable({"ground", "2", "3"})), "ground ground 2 3");
  options_.class_map.clear();
  options_.classes = {"ground", "0", "1", "2"};  // digits as the things in the pictures
  EXPECT_EQ(read(), "ground 0 1 2");
}

TEST_F(Masks, ThatHoldOneClassAreRefusedAndAbsentClassesAreNamed) {
  options_.classes = {"ground", "crack", "patch"};
  add("images/a.jpg", "masks/a.png", cv::Mat_<cv::Vec4b>({1, 2}, {{0, 0, 0, 0}, {0, 0, 0, 255}}));
  EXPECT_FAILS(InputError, read(), "alpha is not read");
  add({0, 1});
  read();
  EXPECT_MENTIONS(logged_.text(), "have no pixel of: patch");
}

TEST_F(Masks, AStrayValueAWrongSizeOrAJpegIsAnErrorWithItsPaths) {
  const std::string image = folder_ / "images/a.jpg";
  const std::string mask = folder_ / "masks/a.png";
  options_.classes = {"sky", "road"};
  add({0, 1, 11});
  EXPECT_FAILS(InputError, read(), "11 in " + mask + ", the mask of " + image);
  folder_.write(image, encoded(picture({5, 4})));
  EXPECT_FAILS(InputError, read(), mask + " is 3 x 1, but " + image + " is 5 x 4");
  folder_.write(mask, read_file(mask).substr(0, 45));
  EXPECT_FAILS(InputError, read(), mask + ": is cut short");
  folder_.write(mask, read_file(image));
  EXPECT_FAILS(InputError, read(), mask + ": is a JPEG");
}

TEST_F(Masks, ArePairedByStemWhereverTheyLie) {
  const cv::Mat first = cv::Mat_<uchar>({1, 2}, {0, 1});
  const cv::Mat second = cv::Mat_<uchar>({1, 2}, {1, 0});
  const std::vector<std::array<std::string, 5>> layouts{
      {"images/a.jpg", "masks/a_mask.png", "images/a1.png", "masks/a1_mask.png", "masks"},
      {"images/x/a.jpg", "masks/x/a_L.png", "images/y/a.jpg", "masks/y/a_L.png", "masks"},
      {"images/a.jpg", "masks/deep/a.jpg.png", "images/b.jpg", "masks/b.jpg.png", "masks"},
      {"images/a.png", "images/a_label.png", "images/b.png", "images/b_label.png", "images"},
      {"images/a.jpg", "images/a.png", "images/b.jpg", "images/b.png", "images"},
      {"images/a.png", "images/truth/a.png", "images/b.png", "images/truth/b.png", "images/truth"}};
  for (const auto& [image, mask, other_image, other_mask, labels] : layouts) {
    for (const char* old : {"images", "masks"}) std::filesystem::remove_all(folder_ / old);
    add(image, mask, first);
    add(other_image, other_mask, second);
    options_.train[0].labels = folder_ / labels;
    EXPECT_EQ(read(), "0 1 | 1 0") << mask;
  }
}

TEST_F(Masks, MissingAndAmbiguousOnesAreErrorsThatTheSuffixesMend) {
  const cv::Mat row = cv::Mat_<uchar>({1, 2}, {0, 1});
  add("images/a_left.jpg", "masks/a_mask.png", row);
  EXPECT_FAILS(InputError, read(), "has no mask for 1 image");
  format_.masks.image_suffix = "_left";
  add("images/a_left.jpg", "masks/a_gt.png", 1 - row);
  EXPECT_FAILS(InputError, read(), "both with the suffix '_mask' and with '_gt'");
  format_.masks.mask_suffix = "_gt";
  EXPECT_EQ(read(), "1 0");
}

/// Red pixels are class 1 and blue ones class 0.
Sample two_colour_sample(cv::Rect red) {
  cv::Mat rgb(120, 160, CV_8UC3, cv::Scalar(0, 0, 255));
  rgb(red).setTo(cv::Scalar(255, 0, 0));
  Sample sample{.image = Image(rgb), .mask = cv::Mat::zeros(rgb.size(), CV_16S)};
  sample.mask(red).setTo(1);
  return sample;
}

TEST(SegmentationAugmentation, KeepsTheMaskOnItsPixelsAndIgnoresThePadding) {
  Random random(Stream::sample, {});
  bool padded = false;
  for (const ResizeRule rule : {ResizeRule::stretch, ResizeRule::letterbox, ResizeRule::tiles}) {
    const Pipeline pipeline =
        segmentation_training_pipeline({96, 96, rule}, {.crop_size = {{64, 80}}, .vertical_flip = 0.5, .colour = {}});
    for (int trial = 0; trial < 30; ++trial) {
      const Batch batch = pipeline.collate({pipeline.transform(two_colour_sample({30, 20, 70, 50}), random)}, random);
      const at::Tensor masks = batch.targets.as<PixelTargets>().masks[0];
      const at::Tensor image = batch.images[0];
      ASSERT_EQ(shape_text(masks.sizes()), "[64, 80]");
      EXPECT_TRUE((masks == ignored_pixel).equal(image[1] == padding_rgb[1]));
      EXPECT_EQ((((image[0] > 200) & (masks != 1)) | ((image[2] > 200) & (masks != 0))).sum().item<int>(), 0);
      padded |= masks.min().item<int>() == ignored_pixel;
    }
  }
  EXPECT_TRUE(padded);
}

TEST(SegmentationAugmentation, TheCapPrefersCropsWithSeveralClasses) {
  const auto mixed_crops = [](double cap) {
    const Transform crop =
        scale_and_crop({120, 160}, {.scale = {1, 1}, .crop_size = {{40, 40}}, .max_class_share = cap});
    Random random(Stream::sample, {});
    int mixed = 0;
    for (int trial = 0; trial < 100; ++trial)
      mixed += std::abs(cv::mean(crop(two_colour_sample({0, 0, 80, 120}), random).mask)[0] - 0.5) <= 0.25 ? 1 : 0;
    return mixed;
  };
  EXPECT_GT(mixed_crops(0.75), 70);
  EXPECT_LT(mixed_crops(1), 35);
}

}  // namespace
}  // namespace fovea::test

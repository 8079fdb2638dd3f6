#include <fovea/data/image/band_survey.h>
#include <fovea/data/image/cache.h>
#include <fovea/data/image/image.h>
#include <fovea/data/transforms/classification.h>
#include <fovea/data/transforms/detection.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/data/tiffs.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

cv::Mat noise_of(int type, double low, double high, cv::Size size = {24, 16}) {
  cv::Mat values(size, type);
  cv::RNG(type).fill(values.reshape(1), cv::RNG::UNIFORM, low, high);
  return values;
}

std::string png_of(const cv::Mat& values) {
  std::vector<uchar> bytes;
  cv::imencode(".png", values, bytes);
  return {bytes.begin(), bytes.end()};
}

Image image_of(const std::string& bytes, const std::shared_ptr<ImageCache>& cache = nullptr) {
  return Image::open("a.tif", cache, [bytes] { return bytes; });
}

std::string loss_of_file(const std::string& bytes, const std::vector<Band>& bands = {}) {
  const Image image = image_of(bytes);
  return image.may_hide_something() ? loss_in_reading(*image.raw(), bands).value_or(PixelLoss()).what : "";
}

TEST(Bands, EveryDepthAndLayoutArrivesWhole) {
  for (const int depth : {CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_32F, CV_64F}) {
    for (const bool is_planar : {false, true}) {
      const double low = depth == CV_8U ? 10 : depth == CV_16U ? 7454 : -50;
      const cv::Mat values = noise_of(CV_MAKETYPE(depth, 5), low, low + 100);
      const cv::Mat pixels =
          image_of(tiff_of({values}, is_planar)).with_bands({{5, low, low + 100}, {2, low, low + 100}}).pixels();
      cv::Mat expected(values.size(), CV_MAKETYPE(depth, 2));
      cv::mixChannels(values, expected, {4, 0, 1, 1});
      expected.convertTo(expected, CV_32F, 2.55, -2.55 * low);
      EXPECT_LT(cv::norm(pixels, expected, cv::NORM_INF), 2e-3) << depth << is_planar;
    }
  }
}

TEST(Bands, PagesCountOnAndTheOrientationApplies) {
  const cv::Mat second = noise_of(CV_16UC1, 0, 255);
  const auto cache = std::make_shared<ImageCache>(1 << 20);
  for (int pass = 0; pass < 2; ++pass) {
    const Image image = image_of(tiff_of({cv::Mat::zeros(second.size(), CV_16UC2), second}, false, 6), cache);
    EXPECT_EQ(image.size(), cv::Size(16, 24));
    cv::Mat expected;
    cv::rotate(second, expected, cv::ROTATE_90_CLOCKWISE);
    expected.convertTo(expected, CV_32F);
    EXPECT_EQ(cv::norm(image.with_bands({{3}}).pixels(), expected), 0);
    EXPECT_FAILS(InputError, image.with_bands({{4}}), "has 3 bands, but model.bands names band 4");
  }
}

TEST(Bands, ValuesOutsideTheRangeAreClippedAndNanIsBlack) {
  const cv::Mat values(cv::Matx14f(NAN, -3e38F, 0.5F, INFINITY));
  EXPECT_EQ(
      cv::norm(Image::of_values(values).with_bands({{1, 0, 1}}).pixels(), cv::Mat(cv::Matx14f(0, 0, 127.5F, 255))), 0);
  EXPECT_FAILS(InputError, image_of(tiff_of({values})).pixels(), "floating-point samples");
  const std::string whole = tiff_of({noise_of(CV_16UC1, 0, 9)});
  EXPECT_FAILS(InputError, image_of(whole.substr(0, 100)).raw(), "a.tif");
}

TEST(Bands, AFourthBandDoesNotDarkenThePicture) {
  const cv::Mat rgb = picture({24, 16});
  cv::Mat with_fourth;
  cv::merge(std::vector{rgb, cv::Mat(rgb.size(), CV_8U, cv::Scalar(60))}, with_fourth);
  EXPECT_EQ(cv::norm(image_of(tiff_of({with_fourth})).pixels(), rgb), 0);
}

TEST(Bands, WhatRgbLosesIsSaid) {
  const std::string thermal = png_of(noise_of(CV_16UC1, 7454, 7664));
  EXPECT_EQ(cv::norm(image_of(thermal).pixels(), cv::NORM_INF), 29);
  EXPECT_MENTIONS(loss_of_file(thermal), "flattens to 1 level");
  EXPECT_EQ(loss_of_file(thermal, {{1, 7400, 7700}}), "");
  EXPECT_MENTIONS(loss_of_file(thermal, {{1, 0, 255}}), "most are outside the model's 0 to 255");
  EXPECT_EQ(loss_of_file(png_of(noise_of(CV_16UC3, 0, 65535))), "");
  EXPECT_MENTIONS(loss_of_file(tiff_of({noise_of(CV_8UC(5), 0, 255)})), "has 5 bands");
  EXPECT_MENTIONS(loss_of_file(tiff_of(std::vector(3, noise_of(CV_8UC1, 0, 255)))), "has 3 pages");
  cv::Mat drawing = cv::Mat::zeros(16, 24, CV_8UC4);
  drawing.row(3) = cv::Scalar(0, 0, 0, 255);
  EXPECT_MENTIONS(loss_of_file(png_of(drawing)), "blank without its alpha");
  drawing.row(4) = cv::Scalar(9, 99, 0, 255);
  EXPECT_EQ(loss_of_file(png_of(drawing)), "");
}

TEST(Bands, TheProposedRangeLeavesOutPixelsWithoutData) {
  cv::Mat heights = noise_of(CV_16SC1, 100, 301, {100, 100});
  heights.rowRange(0, 30) = -9999;
  BandProposal proposal;
  proposal.add({{heights}});
  EXPECT_EQ(proposal.bands(), (std::vector<Band>{{1, 100, 300}}));
  heights({50, 50, 3, 3}) = 900;        // a small object
  heights.at<int16_t>(80, 80) = 30000;  // a hot pixel
  proposal.add({{heights}});
  EXPECT_EQ(proposal.bands(), (std::vector<Band>{{1, 100, 900}}));
  proposal.add({{heights, heights}});
  EXPECT_TRUE(proposal.bands().empty());
}

// The fifth band is a copy of the second, so every step must treat them alike, and keep the steps between whole
// numbers.
TEST(Bands, AugmentationKeepsEveryBandAndItsDepth) {
  cv::Mat values = noise_of(CV_16UC(5), 0, 65535, {200, 150});
  cv::mixChannels(values, values, {1, 4});
  InputFormat input{.height = 32, .width = 48};
  for (int number = 1; number <= 5; ++number) input.bands.push_back({number, 0, 65535});
  const ColourJitterOptions colour{.brightness = 0.9, .contrast = 0.5, .saturation = 0.5, .hue = 0.1};
  const ClassificationAugmentOptions of_classes{.colour = colour, .rand_augment = {.operations = 14}, .mixup = 1};
  const DetectionAugmentOptions of_objects{.zoom_out = 1, .affine = {.rotation = 20}, .colour = colour, .mosaic = 1};
  for (const Pipeline& pipeline :
       {classification_training_pipeline(input, of_classes), detection_training_pipeline(input, of_objects)}) {
    Random random(Stream::sample, {});
    std::vector<Sample> samples;
    while (samples.size() < 4) samples.push_back(pipeline.transform({Image::of_values(values)}, random));
    const at::Tensor images = pipeline.collate(samples, random).images;
    ASSERT_EQ(images.sizes(), (at::IntArrayRef{4, 5, 32, 48}));
    EXPECT_TRUE(at::allclose(images.select(1, 1), images.select(1, 4), 0, 1e-3));
    EXPECT_GT(images.frac().max().item<double>(), 0);
    EXPECT_TRUE(at::equal(images, images.clamp(0, 255)));
  }
}

}  // namespace

}  // namespace fovea::test

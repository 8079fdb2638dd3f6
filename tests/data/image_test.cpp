#include <fovea/data/image/cache.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/image.h>
#include <fovea/data/image/jpeg.h>
#include <fovea/data/walk.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

using namespace std::string_literals;

cv::Mat decoded_by_opencv(const Path& path) {
  cv::Mat pixels = cv::imread(path);
  cv::cvtColor(pixels, pixels, cv::COLOR_BGR2RGB);
  return pixels;
}

cv::Rect random_region(cv::Size size, Random& random) {
  const auto draw = [&](int low, int high) { return static_cast<int>(random.integer(low, high)); };
  const cv::Point corner{draw(0, size.width - 1), draw(0, size.height - 1)};
  return {corner, cv::Size{draw(1, size.width - corner.x), draw(1, size.height - corner.y)}};
}

void expect_crops_to_equal_the_whole(const std::string& bytes, const std::string& name) {
  Random random(Stream::synthetic, {});
  for (const int shrink : {1, 2, 4, 8}) {
    const cv::Size size = shrunk(read_jpeg_header(bytes, name).size, shrink);
    const cv::Mat whole = decode_jpeg(bytes, name, shrink, {{}, size});
    for (int trial = 0; trial < 40; ++trial) {
      const cv::Rect region = random_region(size, random);
      ASSERT_EQ(mean_difference(decode_jpeg(bytes, name, shrink, region), whole(region)), 0)
          << name << " 1/" << shrink << " " << region;
    }
  }
}

TEST(Jpeg, ACropHasExactlyThePixelsOfTheWholeImage) {
  for (const int sampling : {cv::IMWRITE_JPEG_SAMPLING_FACTOR_420, cv::IMWRITE_JPEG_SAMPLING_FACTOR_422,
                             cv::IMWRITE_JPEG_SAMPLING_FACTOR_440, cv::IMWRITE_JPEG_SAMPLING_FACTOR_411,
                             cv::IMWRITE_JPEG_SAMPLING_FACTOR_444}) {
    for (const int progressive : {0, 1}) {
      const std::vector<int> settings{cv::IMWRITE_JPEG_SAMPLING_FACTOR, sampling, cv::IMWRITE_JPEG_PROGRESSIVE,
                                      progressive};
      expect_crops_to_equal_the_whole(encoded(picture({203, 157}), ".jpg", settings),
                                      fmt::format("{:x}, {}", sampling, progressive));
    }
  }
}

TEST(Jpeg, SoHasACropOfEachPublicVariant) {
  const auto folder = public_data("jpeg_variants");
  if (!folder) GTEST_SKIP() << no_public_data;
  for (const std::string& name : walk(*folder, "", false).images) {
    if (name.ends_with("monkey12.jpg")) {
      EXPECT_FAILS(InputError, Image::open(*folder / name), "is a 12-bit JPEG");
    } else if (name.ends_with(".jpg")) {
      expect_crops_to_equal_the_whole(read_file(*folder / name), name);
    }
  }
}

TEST(Image, IsUprightForEveryOrientationInWholeAndInCrops) {
  const TempFolder folder;
  for (char code = 0; code <= 9; ++code) {
    const Path path = folder.write("image.jpg", with_orientation(encoded(picture({320, 200})), code));
    const cv::Mat expected = decoded_by_opencv(path);
    ASSERT_EQ(expected.rows, code >= 5 && code <= 8 ? 320 : 200);
    EXPECT_EQ(mean_difference(Image::open(path).pixels(), expected), 0) << int{code};
    const cv::Rect region(16, 40, 160, 96);
    EXPECT_LT(mean_difference(Image::open(path).resample(region, {40, 24}), Image(expected).resample(region, {40, 24})),
              3)
        << int{code};
  }
}

TEST(Image, ShrunkAlongOneSideAndGrownAlongTheOtherAveragesEveryPixel) {
  cv::Mat rgb = cv::Mat::zeros(4, 16, CV_8UC3);
  rgb.col(6).setTo(200);
  EXPECT_EQ(Image(rgb).resample({4, 8}).at<cv::Vec3b>(3, 1)[0], 50);
}

TEST(Image, GoesByContentAndAllowsBytesAfterAJpegsEnd) {
  const TempFolder folder;
  const cv::Mat rgb = picture({40, 30});
  EXPECT_EQ(mean_difference(Image::open(folder.write("really png.jpg", encoded(rgb, ".png"))).pixels(), rgb), 0);
  EXPECT_EQ(mean_difference(Image::open(folder.write("padded.jpg", encoded(rgb) + "more bytes")).pixels(),
                            Image::open(folder.write("plain.jpg", encoded(rgb))).pixels()),
            0);
}

TEST(Image, BrokenFilesAreNamedWhenOpened) {
  const std::string jpeg = encoded(picture({200, 200}));
  std::string huge_jpeg = jpeg;
  huge_jpeg.replace(huge_jpeg.find("\xFF\xC0") + 5, 4, "\xF0\x00\xF0\x00"s);
  std::string huge_png = encoded(picture({8, 8}), ".png");
  huge_png.replace(16, 8, "\x00\x10\x00\x00\x00\x10\x00\x00"s);
  const std::string huge_bmp = encoded(picture({8, 8}), ".bmp").replace(18, 8, "\0\0\1\0\0\0\xFF\xFF"s);
  const std::vector<std::pair<std::string, std::string>> cases{
      {jpeg.substr(0, jpeg.size() - 10), "the JPEG is cut short"},
      {jpeg.substr(0, 30), "the JPEG is cut short"},
      {huge_jpeg, "its header claims 61440 x 61440 pixels"},
      {huge_png, "its header claims 1048576 x 1048576 pixels"},
      {huge_bmp, "its header claims 65536 x 65536 pixels"},
      {"P6\n# note\n99999 99999\n255\n", "its header claims 99999 x 99999 pixels"},
      {encoded(picture({200, 200}), ".png").substr(0, 9000), "is cut short"},
      {"\0\0\0\x18"
       "ftypheic\0\0\0\0mif1heic"s,
       "is a HEIC photo"},
      {"<!DOCTYPE html>", "is an HTML page"},
      {encoded(picture({8, 8}), ".png").replace(33, 1, "\xFB").append("x"), "is cut short: its chunks need 4"},
      {"", "is empty"},
      {"<html>", "is cut short, damaged, or not an image"}};
  const TempFolder folder;
  for (const auto& entry : cases) {
    EXPECT_FAILS(InputError, Image::open(folder.write("a.jpg", entry.first)), "a.jpg: " + entry.second);
    EXPECT_FAILS(InputError, upright_size(folder / "a.jpg"), "a.jpg: " + entry.second);
  }
  std::filesystem::resize_file(folder / "a.jpg", size_t{1} << 31);
  EXPECT_FAILS(InputError, Image::open(folder / "a.jpg"), "has 2147483648 bytes, and an image file has at most");
  const Path with_a_hole = folder.write("a.jpg", jpeg.substr(0, jpeg.size() / 2) + "\xFF\xD9");
  EXPECT_FAILS(InputError, Image::open(with_a_hole).pixels(), "a.jpg: the JPEG is damaged");
  std::string after_a_harmless_warning = read_file(with_a_hole);
  after_a_harmless_warning.insert(jpeg.find("\xFF\xDB"), "\0\0"s);
  const std::string zeroed = std::string(jpeg).replace(jpeg.size() / 5, jpeg.size() / 2, jpeg.size() / 2, '\0');
  EXPECT_FAILS(InputError, Image::open(folder.write("a.jpg", after_a_harmless_warning)).pixels(),
               "the JPEG is damaged");
  EXPECT_FAILS(InputError, Image::open(folder.write("a.jpg", zeroed)).pixels(), "the JPEG is damaged");
  const std::string padded = std::string(jpeg).insert(jpeg.size() - 2, jpeg.size(), '\0');
  EXPECT_EQ(Image::open(folder.write("a.jpg", padded)).pixels().rows, 200);
}

TEST(ImageCache, ServesFromMemoryWithinItsBudgetAndIsNeverWrittenTo) {
  const TempFolder folder;
  const auto cache = std::make_shared<ImageCache>(100 * 100 * 3 * 5 / 2);
  for (const char* name : {"a.jpg", "b.png", "c.jpg"}) {
    Image::open(folder.write(name, encoded(picture({100, 100}), Path(name).extension())), cache).pixels().setTo(0);
    std::filesystem::remove(folder / name);
  }
  EXPECT_EQ(cache->used_bytes(), 2U * 100 * 100 * 3);
  EXPECT_LT(mean_difference(Image::open(folder / "a.jpg", cache).pixels(), picture({100, 100})), 6);
  EXPECT_EQ(mean_difference(Image::open(folder / "b.png", cache).pixels(), picture({100, 100})), 0);
  EXPECT_FAILS(InputError, Image::open(folder / "c.jpg", cache), "cannot be read");
}

}  // namespace
}  // namespace fovea::test

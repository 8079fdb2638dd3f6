#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <fovea/tools/tasks/drawing.h>

namespace fovea {
namespace {

struct CaptionLayout {
  static constexpr int font = cv::FONT_HERSHEY_SIMPLEX;

  CaptionLayout(cv::Size image, const std::string& text) {
    const int natural_width = std::max(cv::getTextSize(text, font, 1, 1, nullptr).width, 1);
    scale = std::min(std::max(0.4, std::min(image.height, image.width) / 900.0), 0.92 * image.width / natural_width);
    thickness = std::max(1, static_cast<int>(std::lround(1.5 * scale)));
    int descent = 0;
    const cv::Size letters = cv::getTextSize(text, font, scale, thickness, &descent);
    const int margin = 1 + letters.height / 5;
    plate = letters + cv::Size(2 * margin, descent + 2 * margin);
    baseline = {margin, margin + letters.height};
  }

  double scale;
  int thickness;
  cv::Size plate;
  cv::Point baseline;  ///< where the text starts on the plate
};

}  // namespace

cv::Scalar class_colour(int64_t index) {
  // Steps of the golden angle never come back to a hue; saturation and value cycle to part the near ones.
  const double hue = std::fmod(0.58 + static_cast<double>(index) * (std::numbers::phi - 1), 1);
  cv::Mat3b colour(
      1, 1, cv::Vec3b(static_cast<uchar>(hue * 180), index / 5 % 2 == 0 ? 220 : 130, index / 8 % 2 == 0 ? 245 : 160));
  cv::cvtColor(colour, colour, cv::COLOR_HSV2RGB);
  return {cv::Vec4d(colour(0)[0], colour(0)[1], colour(0)[2], 0)};
}

std::string drawable_name(const ClassTable& classes, int64_t index) {
  const std::string& name = classes.name(index);
  return std::ranges::all_of(name, [](unsigned char letter) { return letter < 0x80; }) ? name
                                                                                       : fmt::format("class {}", index);
}

cv::Size caption_size(cv::Size image, const std::string& text) { return CaptionLayout(image, text).plate; }

cv::Rect draw_caption(cv::Mat& rgb, const std::string& text, cv::Point top_left, const cv::Scalar& plate) {
  const CaptionLayout layout(rgb.size(), text);
  cv::Rect box(top_left, layout.plate);
  box.x = std::max(0, std::min(box.x, rgb.cols - box.width));
  box.y = std::max(0, std::min(box.y, rgb.rows - box.height));

  const bool light = 0.299 * plate[0] + 0.587 * plate[1] + 0.114 * plate[2] > 140;
  cv::rectangle(rgb, box, plate, cv::FILLED);
  cv::putText(rgb, text, box.tl() + layout.baseline, CaptionLayout::font, layout.scale,
              cv::Scalar::all(light ? 0 : 255), layout.thickness, cv::LINE_AA);
  return box;
}

std::string scored_name(const ClassTable& classes, int64_t index, double score) {
  return drawable_name(classes, index) + (score == 1 ? "" : fmt::format(" {:.2f}", score));
}

}  // namespace fovea

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <fovea/tools/report/drawing.h>

namespace fovea {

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

cv::Rect draw_caption(cv::Mat& rgb, const std::string& text, cv::Point top_left, const cv::Scalar& plate) {
  constexpr int font = cv::FONT_HERSHEY_SIMPLEX;
  const int natural_width = std::max(cv::getTextSize(text, font, 1, 1, nullptr).width, 1);
  const double scale = std::min(std::max(0.4, std::min(rgb.rows, rgb.cols) / 900.0), 0.92 * rgb.cols / natural_width);
  const int thickness = std::max(1, static_cast<int>(std::lround(1.5 * scale)));
  int descent = 0;
  const cv::Size size = cv::getTextSize(text, font, scale, thickness, &descent);
  const int margin = 1 + size.height / 5;
  cv::Rect box(top_left, size + cv::Size(2 * margin, descent + 2 * margin));
  box.x = std::max(0, std::min(box.x, rgb.cols - box.width));
  box.y = std::max(0, std::min(box.y, rgb.rows - box.height));

  const bool light = 0.299 * plate[0] + 0.587 * plate[1] + 0.114 * plate[2] > 140;
  cv::rectangle(rgb, box, plate, cv::FILLED);
  cv::putText(rgb, text, box.tl() + cv::Point(margin, margin + size.height), font, scale,
              cv::Scalar::all(light ? 0 : 255), thickness, cv::LINE_AA);
  return box;
}

}  // namespace fovea

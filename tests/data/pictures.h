#pragma once

#include <string>
#include <vector>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

namespace fovea::test {

/// Smooth RGB noise, different for each seed.
inline cv::Mat picture(cv::Size size, int seed = 1) {
  cv::Mat coarse(6, 8, CV_8UC3);
  cv::RNG(seed).fill(coarse, cv::RNG::UNIFORM, 0, 256);
  cv::Mat rgb;
  cv::resize(coarse, rgb, size, 0, 0, cv::INTER_CUBIC);
  return rgb;
}

inline std::string encoded(const cv::Mat& rgb, const std::string& extension = ".jpg",
                           const std::vector<int>& settings = {}) {
  cv::Mat bgr;
  cv::cvtColor(rgb, bgr, cv::COLOR_RGB2BGR);
  std::vector<uchar> bytes;
  cv::imencode(extension, bgr, bytes, settings);
  return {bytes.begin(), bytes.end()};
}

inline std::string with_orientation(std::string jpeg, char code) {
  using namespace std::string_literals;
  return jpeg.insert(2,
                     "\xFF\xE1\x00\x22"
                     "Exif\0\0MM\x00\x2A\0\0\0\x08\x00\x01\x01\x12\x00\x03\0\0\0\x01\x00"s +
                         code + "\0\0\0\0\0\0"s);
}

inline double mean_difference(const cv::Mat& first, const cv::Mat& second) {
  if (first.size() != second.size()) return INFINITY;
  return cv::norm(first, second, cv::NORM_L1) / static_cast<double>(first.total() * first.channels());
}

}  // namespace fovea::test

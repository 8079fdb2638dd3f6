#pragma once

#include <algorithm>
#include <cstring>
#include <map>

#include <opencv2/core.hpp>

namespace fovea::test {

/// Uncompressed and little-endian, with a page for each matrix and a band for each channel. With `is_planar`, each band
/// is a strip of its own. A fourth band is marked as alpha.
inline std::string tiff_of(const std::vector<cv::Mat>& pages, bool is_planar = false, uint32_t orientation = 1) {
  std::string bytes("II*\0\0\0\0\0", 8);
  const auto append = [&](auto number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof(number)); };
  const auto here = [&] { return static_cast<uint32_t>(bytes.size()); };
  uint32_t link = 4;
  for (const cv::Mat& page : pages) {
    std::vector<cv::Mat> strips{page.clone()};
    if (is_planar) cv::split(page, strips);
    const uint32_t bands = page.channels();
    const bool is_signed = page.depth() == CV_8S || page.depth() == CV_16S || page.depth() == CV_32S;
    std::map<uint16_t, std::vector<uint32_t>> tags{
        {256, {static_cast<uint32_t>(page.cols)}},
        {257, {static_cast<uint32_t>(page.rows)}},
        {258, std::vector(bands, static_cast<uint32_t>(8 * page.elemSize1()))},
        {262, {bands == 3 || bands == 4 ? 2U : 1U}},
        {274, {orientation}},
        {277, {bands}},
        {284, {is_planar ? 2U : 1U}},
        {339, std::vector(bands, page.depth() >= CV_32F ? 3U
                                 : is_signed            ? 2U
                                                        : 1U)}};
    if (bands == 4) tags[338] = {2};
    for (const cv::Mat& strip : strips) {
      tags[273].push_back(here());
      tags[279].push_back(strip.total() * strip.elemSize());
      bytes.append(strip.ptr<char>(), tags[279].back());
    }
    std::map<uint16_t, uint32_t> values;  // or where they are
    for (const auto& [tag, numbers] : tags) {
      values[tag] = numbers.size() == 1 ? numbers[0] : here();
      if (numbers.size() > 1) std::ranges::for_each(numbers, append);
    }
    const uint32_t directory = here();
    std::memcpy(bytes.data() + link, &directory, sizeof(directory));
    append(static_cast<uint16_t>(tags.size()));
    for (const auto& [tag, numbers] : tags) {
      append(tag);
      append(uint16_t{4});
      append(static_cast<uint32_t>(numbers.size()));
      append(values[tag]);
    }
    link = here();
    append(uint32_t{0});
  }
  return bytes;
}

}  // namespace fovea::test

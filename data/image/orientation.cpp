#include <fovea/data/image/orientation.h>

namespace fovea {

Orientation Orientation::from_code(size_t code) {
  if (code < 1 || code > 8) return {};
  return {.transposed = code >= 5,
          .flipped_horizontally = code == 2 || code == 3 || code == 6 || code == 7,
          .flipped_vertically = code == 3 || code == 4 || code == 7 || code == 8};
}

Orientation Orientation::from_exif(std::string_view tiff) {
  constexpr size_t orientation_tag = 0x0112;
  constexpr size_t entry_bytes = 12;
  const bool big_endian = tiff.starts_with("MM");
  const auto number = [&](size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t index = 0; offset + bytes <= tiff.size() && index < bytes; ++index) {
      value = value << 8 | static_cast<unsigned char>(tiff[offset + (big_endian ? index : bytes - 1 - index)]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t index = 0, count = number(directory, 2); index < count; ++index) {
    const size_t entry = directory + 2 + index * entry_bytes;
    if (number(entry, 2) != orientation_tag) continue;
    const bool is_long = number(entry + 2, 2) == 4;
    const size_t code = number(entry + 8, is_long ? 4 : 2);
    return from_code(code);
  }
  return {};
}

cv::Rect Orientation::stored_region(cv::Rect region, cv::Size size) const {
  if (flipped_horizontally) region.x = size.width - region.x - region.width;
  if (flipped_vertically) region.y = size.height - region.y - region.height;
  return transposed ? cv::Rect(region.y, region.x, region.height, region.width) : region;
}

cv::Mat Orientation::upright(cv::Mat stored) const {
  if (transposed) stored = cv::Mat(stored.t());
  if (flipped_horizontally) cv::flip(stored, stored, 1);
  if (flipped_vertically) cv::flip(stored, stored, 0);
  return stored;
}

}  // namespace fovea

#pragma once

#include <string_view>

#include <opencv2/core.hpp>

#include <fovea/core/base/files.h>
#include <fovea/data/image/orientation.h>

namespace fovea {

struct JpegHeader {
  cv::Size size;  ///< as stored
  Orientation orientation;
};

inline bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }

/// Throws InputError for a file that is cut short anywhere, however little of it is decoded later.
JpegHeader read_jpeg_header(std::string_view bytes, const Path& path);

/// The size of an image that is decoded at 1 / `shrink`.
inline cv::Size shrunk(cv::Size size, int shrink) {
  return {(size.width + shrink - 1) / shrink, (size.height + shrink - 1) / shrink};
}

/// RGB, as stored, of `region` of the image at 1 / `shrink` (1, 2, 4 or 8) of its size. The pixels are exactly those
/// that decoding all of it at that scale gives.
cv::Mat decode_jpeg(std::string_view bytes, const Path& path, int shrink, cv::Rect region);

}  // namespace fovea

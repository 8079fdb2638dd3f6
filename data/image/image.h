#pragma once

#include <functional>
#include <memory>
#include <string>

#include <opencv2/core.hpp>

#include <fovea/data/image/cache.h>

namespace fovea {

/// Gives the bytes of an image that lies inside another file. Its path is then only its name.
using ByteSource = std::function<std::string()>;

/// An upright 8-bit RGB image. A JPEG stays encoded until its pixels are asked for, so that only the crop and the
/// scale that a transform needs are decoded.
class Image {
 public:
  Image() = default;
  /// Takes `rgb` over; transforms may write to it.
  explicit Image(cv::Mat rgb);

  /// Goes by content, not by extension, and applies the EXIF orientation. Throws InputError naming the file.
  static Image open(const Path& path, const std::shared_ptr<ImageCache>& cache = nullptr,
                    const ByteSource& source = {});

  cv::Size size() const { return size_; }

  /// New pixels: `region` of the image, resized to `size`.
  cv::Mat resample(cv::Rect region, cv::Size size) const;
  cv::Mat resample(cv::Size size) const { return resample({{}, size_}, size); }

  /// All of it, to read or to change.
  cv::Mat& pixels();

 private:
  cv::Mat stored_pixels(int shrink, cv::Rect region) const;

  cv::Size size_;
  cv::Mat pixels_;  ///< once it is set, the members below are unused
  Path path_;
  ByteSource source_;
  std::string bytes_;
  ImageCache::Entry decoded_;
  std::shared_ptr<ImageCache> cache_;
};

/// `read_file`, within the limit for images.
std::string read_image_bytes(const Path& path, const ByteSource& source = {});

/// `cv::imdecode`, with an InputError that names `path` for whatever it cannot decode.
cv::Mat decode_with_opencv(const std::string& bytes, const Path& path, int flags);

/// Writes RGB or grey pixels in the format that the extension names.
void write_image(const Path& path, const cv::Mat& pixels);

}  // namespace fovea

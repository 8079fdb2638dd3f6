#pragma once

#include <functional>
#include <memory>
#include <string>

#include <opencv2/core.hpp>

#include <fovea/core/base/files.h>

namespace fovea {

/// Fovea's own, for `dataset.cache_gb`; a program passes null.
class ImageCache;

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
  struct Stored;

  cv::Size size_;
  cv::Mat pixels_;
  std::shared_ptr<const Stored> stored_;  ///< until there are `pixels_`
};

/// Writes RGB or grey pixels in the format that the extension names.
void write_image(const Path& path, const cv::Mat& pixels);

}  // namespace fovea

#include <algorithm>

#include <fmt/format.h>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/image.h>

namespace fovea {
namespace {

/// Bilinear filtering skips pixels once it shrinks by more than half; area averaging is slower but never does.
cv::Mat resized(const cv::Mat& source, cv::Size size) {
  const bool shrinks_much = source.cols > 2 * size.width || source.rows > 2 * size.height;
  // OpenCV averages only where neither side grows, and otherwise samples off centre. So a growing side goes second.
  const cv::Size first =
      shrinks_much ? cv::Size(std::min(size.width, source.cols), std::min(size.height, source.rows)) : size;
  cv::Mat result;
  cv::resize(source, result, first, 0, 0, shrinks_much ? cv::INTER_AREA : cv::INTER_LINEAR);
  return first == size ? result : resized(result, size);
}

/// The strongest shrinking that leaves at least `wanted` pixels.
int shrink_for(cv::Size available, cv::Size wanted) {
  int shrink = 8;
  while (shrink > 1 && (available.width < shrink * wanted.width || available.height < shrink * wanted.height))
    shrink /= 2;
  return shrink;
}

}  // namespace

std::string read_image_bytes(const Path& path, const ByteSource& source) {
  return source ? source() : read_file(path, limits::image_bytes, "an image file");
}

cv::Mat decode_with_opencv(const std::string& bytes, const Path& path, int flags) {
  const auto reject = [&](const std::string& problem, const std::string& hint = "replace the file, or remove it") {
    throw InputError(fmt::format("{}: {}", path.string(), problem), hint);
  };
  if (bytes.empty()) reject("is empty, not an image");
  if (bytes.size() > 12 && (bytes.compare(4, 7, "ftyphei") == 0 || bytes.compare(4, 8, "ftypmif1") == 0) &&
      bytes.find("avif") > 64)
    reject("is a HEIC photo, which Fovea does not decode", "convert it to JPEG");
  if (lowercase(trim(std::string_view(bytes).substr(0, 64))).starts_with("<!doctype html"))
    reject("is an HTML page, not an image", "download it again");
  if (bytes.starts_with("version https://git-lfs")) reject("is a Git LFS pointer, not an image", "run 'git lfs pull'");
  checked_header_size(bytes, path);
  require_whole_chunks(bytes, path);
  cv::Mat pixels;
  try {
    pixels = cv::imdecode(cv::_InputArray(reinterpret_cast<const uchar*>(bytes.data()), static_cast<int>(bytes.size())),
                          flags);
  } catch (const cv::Exception& error) {
    reject("cannot be decoded: " + error.err);
  }
  if (pixels.empty()) reject("is cut short, damaged, or not an image of a kind that Fovea reads");
  require_sane_size(path, pixels.cols, pixels.rows);
  return pixels;
}

Image::Image(cv::Mat rgb) : size_(rgb.size()), pixels_(std::move(rgb)) {
  if (pixels_.type() != CV_8UC3 || pixels_.empty()) throw InputError("an image must have three 8-bit channels");
}

Image Image::open(const Path& path, const std::shared_ptr<ImageCache>& cache, const ByteSource& source) {
  Image image;
  image.path_ = path;
  image.cache_ = cache;
  image.source_ = source;
  if (auto entry = cache ? cache->find(path) : std::nullopt) {
    image.decoded_ = std::move(*entry);
  } else if (std::string bytes = read_image_bytes(path, source); is_jpeg(bytes)) {
    image.decoded_.jpeg = read_jpeg_header(bytes, path);
    image.bytes_ = std::move(bytes);
  } else {
    cv::cvtColor(decode_with_opencv(bytes, path, cv::IMREAD_COLOR), image.decoded_.by_shrink[1], cv::COLOR_BGR2RGB);
    if (cache) cache->insert(path, std::nullopt, 1, image.decoded_.by_shrink[1]);
  }
  const auto& jpeg = image.decoded_.jpeg;
  image.size_ = jpeg ? jpeg->orientation.turned(jpeg->size) : image.decoded_.by_shrink.at(1).size();
  return image;
}

cv::Mat Image::stored_pixels(int shrink, cv::Rect region) const {
  if (const auto found = decoded_.by_shrink.find(shrink); found != decoded_.by_shrink.end())
    return found->second(region);
  const std::string reread = bytes_.empty() ? read_image_bytes(path_, source_) : std::string();
  const std::string& bytes = bytes_.empty() ? reread : bytes_;
  const cv::Size whole = shrunk(decoded_.jpeg.value().size, shrink);
  if (!cache_ || !cache_->has_room_for(whole)) return decode_jpeg(bytes, path_, shrink, region);
  const cv::Mat pixels = decode_jpeg(bytes, path_, shrink, {{}, whole});
  cache_->insert(path_, decoded_.jpeg, shrink, pixels);
  return pixels(region);
}

cv::Mat Image::resample(cv::Rect region, cv::Size size) const {
  if (!pixels_.empty()) return resized(pixels_(region), size);
  if (!decoded_.jpeg) return resized(stored_pixels(1, region), size);

  const Orientation orientation = decoded_.jpeg->orientation;
  const cv::Rect stored = orientation.stored_region(region, size_);
  const int shrink = shrink_for(region.size(), size);
  const auto nearest = [&](cv::Point point) {
    return cv::Point((point.x + shrink / 2) / shrink, (point.y + shrink / 2) / shrink);
  };
  return orientation.upright(
      resized(stored_pixels(shrink, {nearest(stored.tl()), nearest(stored.br())}), orientation.turned(size)));
}

cv::Mat& Image::pixels() {
  if (pixels_.empty()) *this = Image(resample(size_));
  return pixels_;
}

void write_image(const Path& path, const cv::Mat& pixels) {
  cv::Mat stored;
  if (pixels.channels() == 3) cv::cvtColor(pixels, stored, cv::COLOR_RGB2BGR);
  std::vector<uchar> bytes;
  if (!cv::imencode(path.extension().string(), stored.empty() ? pixels : stored, bytes)) {
    throw RunError(fmt::format("{}: the image cannot be encoded", path.string()));
  }
  write_file(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace fovea

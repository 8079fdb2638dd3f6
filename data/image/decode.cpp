#include <fmt/format.h>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/left_out.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/data/image/decode.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/tiff.h>

namespace fovea {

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
#ifdef FOVEA_WHEEL
  if (bytes.size() > 12 && bytes.compare(4, 4, "ftyp") == 0 && bytes.substr(0, 64).find("avi") != std::string::npos)
    reject("is an AVIF image, which Fovea's wheel does not decode",
           fmt::format("convert it to JPEG or PNG, {}", full_build_hint));
#endif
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

cv::Mat decode_picture(const std::string& bytes, const Path& path) {
  cv::Mat rgb;
  const std::optional<TiffFacts> tiff = read_tiff_facts(bytes, path);
  if (!tiff || !tiff->needs_libtiff()) {
    cv::cvtColor(decode_with_opencv(bytes, path, cv::IMREAD_COLOR), rgb, cv::COLOR_BGR2RGB);
    return rgb;
  }
  if (tiff->depth != CV_8U && tiff->depth != CV_16U)
    throw InputError(fmt::format("{}: has {} of {} samples, and nothing says which values are black and white",
                                 path.string(), counted(tiff->bands, "band"), depth_in_words(tiff->depth)),
                     "set model.bands, model.band_low and model.band_high; 'fovea init' proposes them from the data");
  std::vector<cv::Mat> bands = read_tiff(bytes, path, Pages::first).value().bands;
  bands.resize(tiff->bands < 3 ? 1 : 3);
  bands.resize(3, cv::Mat(bands[0]));
  cv::merge(bands, rgb);
  rgb.convertTo(rgb, CV_8U, tiff->depth == CV_16U ? 1.0 / 257 : 1);
  return tiff->is_negative ? ~rgb : rgb;
}

}  // namespace fovea

#include <opencv2/imgcodecs.hpp>

#include <fovea/data/image/decode.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/jpeg.h>
#include <fovea/data/image/orientation.h>
#include <fovea/data/image/raw_image.h>
#include <fovea/data/image/tiff.h>

namespace fovea {

size_t RawImage::bytes() const {
  size_t sum = 0;
  for (const cv::Mat& band : bands) sum += band.total() * band.elemSize();
  return sum;
}

RawImage decode_raw(const std::string& bytes, const Path& path) {
  RawImage raw;
  if (is_jpeg(bytes)) {
    const JpegHeader header = read_jpeg_header(bytes, path);
    cv::split(header.orientation.upright(decode_jpeg(bytes, path, 1, {{}, header.size})), raw.bands);
    return raw;
  }
  if (std::optional<RawImage> tiff = read_tiff(bytes, path)) return *tiff;

  // OpenCV gives alpha only where it also leaves the orientation alone.
  const bool is_png = bytes.starts_with("\x89PNG");
  cv::Mat pixels =
      decode_with_opencv(bytes, path, is_png ? cv::IMREAD_UNCHANGED : cv::IMREAD_ANYDEPTH | cv::IMREAD_ANYCOLOR);
  if (is_png) pixels = Orientation::from_exif(png_chunk(bytes, "eXIf")).upright(pixels);
  cv::split(pixels, raw.bands);
  if (raw.bands.size() >= 3) std::swap(raw.bands[0], raw.bands[2]);
  constexpr char grey_with_alpha = 4;
  if (is_png && png_chunk(bytes, "IHDR").at(9) == grey_with_alpha) raw.bands = {raw.bands.front(), raw.bands.back()};
  return raw;
}

std::string depth_in_words(int depth) {
  if (depth == CV_32F || depth == CV_64F) return "floating-point";
  return fmt::format("{}{}-bit", depth == CV_8U || depth == CV_16U ? "" : "signed ", 8 * CV_ELEM_SIZE1(depth));
}

}  // namespace fovea

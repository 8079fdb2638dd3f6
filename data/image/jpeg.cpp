#include <algorithm>
#include <cstring>
#include <memory>

#include <fmt/format.h>
#include <turbojpeg.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/jpeg.h>

namespace fovea {
namespace {

[[noreturn]] void reject_jpeg(const Path& path, const std::string& problem) {
  throw InputError(fmt::format("{}: the JPEG {}", path.string(), problem), "replace the file, or remove it");
}

class JpegDecoder {
 public:
  JpegDecoder(std::string_view bytes, const Path& path) : bytes_(bytes), path_(path) {
    if (!handle_) throw std::bad_alloc();
    tj3Set(handle_.get(), TJPARAM_SCANLIMIT, 500);
    check(tj3DecompressHeader(handle_.get(), data(), bytes_.size()));
    require_sane_size(path, std::max(size().width, 0), std::max(size().height, 0));
    if (get(TJPARAM_PRECISION) != 8 || get(TJPARAM_LOSSLESS) == 1) {
      throw InputError(
          fmt::format("{}: is a {} JPEG, which Fovea does not decode", path.string(),
                      get(TJPARAM_LOSSLESS) == 1 ? "lossless" : fmt::format("{}-bit", get(TJPARAM_PRECISION))),
          "convert it to PNG");
    }
  }

  cv::Size size() const { return {get(TJPARAM_JPEGWIDTH), get(TJPARAM_JPEGHEIGHT)}; }

  cv::Mat decode(int shrink, cv::Rect region) {
    const cv::Rect decoded = decodable_around(region, shrink);
    check(tj3SetScalingFactor(handle_.get(), {1, shrink}));
    if (decoded.size() != shrunk(size(), shrink)) {
      check(tj3SetCroppingRegion(handle_.get(), {decoded.x, decoded.y, decoded.width, decoded.height}));
    }
    const bool inks = get(TJPARAM_COLORSPACE) == TJCS_CMYK || get(TJPARAM_COLORSPACE) == TJCS_YCCK;
    cv::Mat pixels(decoded.size(), inks ? CV_8UC4 : CV_8UC3);
    check(tj3Decompress8(handle_.get(), data(), bytes_.size(), pixels.data, 0, inks ? TJPF_CMYK : TJPF_RGB));
    return (inks ? rgb_of_inks(pixels) : pixels)(region - decoded.tl());
  }

 private:
  const unsigned char* data() const { return reinterpret_cast<const unsigned char*>(bytes_.data()); }
  int get(int parameter) const { return tj3Get(handle_.get(), parameter); }

  /// Cameras write many harmless oddities, so only the warnings that mean wrong pixels count.
  void check(int result) const {
    if (result == 0) return;
    const std::string message = tj3GetErrorStr(handle_.get());
    const auto mentioned = [&](const char* words) { return lowercase(message).find(words) != std::string::npos; };
    constexpr std::array harmful{"premature end", "bad huffman", "bad arithmetic", "instead of rst"};
    if (tj3GetErrorCode(handle_.get()) == TJERR_FATAL || std::ranges::any_of(harmful, mentioned)) {
      reject_jpeg(path_, "is damaged: " + message);
    }
  }

  /// A crop must start on a block. Chroma is interpolated differently at a crop's sides, so it gets a margin too.
  cv::Rect decodable_around(cv::Rect region, int shrink) const {
    const cv::Size whole = shrunk(size(), shrink);
    const int sampling = get(TJPARAM_SUBSAMP);
    if (sampling == TJSAMP_UNKNOWN) return {{}, whole};
    const int block = tjMCUWidth[sampling] / shrink;
    constexpr int margin = 8;
    const int left = std::max(region.x - margin, 0) / block * block;
    return {left, region.y, std::min(region.br().x + margin, whole.width) - left, region.height};
  }

  /// JPEGs store inks inverted, as Adobe's programs began to: 255 is no ink.
  static cv::Mat rgb_of_inks(const cv::Mat& inks) {
    std::vector<cv::Mat> planes;
    cv::split(inks, planes);
    for (int colour = 0; colour < 3; ++colour) cv::multiply(planes[colour], planes[3], planes[colour], 1.0 / 255);
    cv::Mat rgb;
    cv::merge(planes.data(), 3, rgb);
    return rgb;
  }

  std::unique_ptr<void, decltype(&tj3Destroy)> handle_{tj3Init(TJINIT_DECOMPRESS), tj3Destroy};
  std::string_view bytes_;
  const Path& path_;
};

}  // namespace

JpegHeader read_jpeg_header(std::string_view bytes, const Path& path) {
  constexpr unsigned start_of_scan = 0xDA;
  constexpr unsigned exif_segment = 0xE1;
  constexpr std::string_view exif_signature("Exif\0\0", 6);
  const auto byte = [&](size_t offset) -> unsigned {
    if (offset >= bytes.size()) reject_jpeg(path, fmt::format("is cut short after {} bytes", bytes.size()));
    return static_cast<unsigned char>(bytes[offset]);
  };
  std::optional<Orientation> orientation;
  size_t at = 2;
  while (byte(at) != 0xFF || byte(at + 1) != start_of_scan) {
    if (byte(at) != 0xFF || byte(at + 1) == 0xFF || byte(at + 1) == 0) {
      ++at;  // padding between segments
      continue;
    }
    const size_t length = byte(at + 2) << 8 | byte(at + 3);
    const std::string_view segment = bytes.substr(at + 4, std::max<size_t>(length, 2) - 2);
    if (!orientation && byte(at + 1) == exif_segment && segment.starts_with(exif_signature)) {
      orientation = Orientation::from_exif(segment.substr(exif_signature.size()));
    }
    at += 2 + length;
  }
  // The search starts at the scan because a thumbnail before it has an end marker of its own.
  if (!bytes.ends_with("\xFF\xD9") && bytes.find("\xFF\xD9", at) == std::string_view::npos) byte(bytes.size());
  return {JpegDecoder(bytes, path).size(), orientation.value_or(Orientation{})};
}

cv::Mat decode_jpeg(std::string_view bytes, const Path& path, int shrink, cv::Rect region) {
  return JpegDecoder(bytes, path).decode(shrink, region);
}

}  // namespace fovea

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <memory>
#include <set>

#include <fmt/format.h>
// clang-format off: jerror.h depends on what jpeglib.h defines
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <fovea/core/base/error.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/jpeg.h>

namespace fovea {
namespace {

[[noreturn]] void reject_jpeg(const Path& path, const std::string& problem) {
  throw InputError(fmt::format("{}: the JPEG {}", path.string(), problem), "replace the file, or remove it");
}

[[noreturn]] void reject_form(const Path& path, const std::string& form) {
  throw InputError(fmt::format("{}: is a {} JPEG, which Fovea does not decode", path.string(), form),
                   "convert it to PNG");
}

/// Through libjpeg's own interface, since TurboJPEG's shows only the first warning.
class JpegDecoder {
 public:
  JpegDecoder(std::string_view bytes, const Path& path) : bytes_(bytes), path_(path) {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = judge_warning;
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  cv::Size read_header() {
    guarded([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_read_header(&info_, TRUE);
    });
    require_sane_size(path_, info_.image_width, info_.image_height);
    if (info_.data_precision != 8) reject_form(path_, fmt::format("{}-bit", info_.data_precision));
    return {static_cast<int>(info_.image_width), static_cast<int>(info_.image_height)};
  }

  cv::Mat decode(int shrink, cv::Rect region) {
    const cv::Size whole = shrunk(read_header(), shrink);
    if ((region & cv::Rect({}, whole)) != region) reject_jpeg(path_, "has changed since it was opened");
    const bool inks = info_.num_components == 4;
    info_.out_color_space = inks ? JCS_CMYK : JCS_RGB;
    info_.scale_num = 1;
    info_.scale_denom = shrink;
    // Chroma is interpolated differently at a crop's sides, so it gets a margin. libjpeg widens it to whole blocks.
    constexpr int margin = 8;
    JDIMENSION left = std::max(region.x - margin, 0);
    JDIMENSION width = std::min(region.br().x + margin, whole.width) - left;
    guarded([&] {
      jpeg_start_decompress(&info_);
      jpeg_crop_scanline(&info_, &left, &width);
      jpeg_skip_scanlines(&info_, region.y);
    });
    cv::Mat pixels(region.height, static_cast<int>(width), inks ? CV_8UC4 : CV_8UC3);
    std::vector<JSAMPROW> rows(pixels.rows);
    for (int row = 0; row < pixels.rows; ++row) rows[row] = pixels.ptr(row);
    guarded([&] {
      for (size_t done = 0; done < rows.size();) done += jpeg_read_scanlines(&info_, &rows[done], rows.size() - done);
      if (region.br().y == whole.height) jpeg_finish_decompress(&info_);
    });
    return (inks ? rgb_of_inks(pixels) : pixels)
        .colRange(region.x - static_cast<int>(left), region.br().x - static_cast<int>(left));
  }

 private:
  /// libjpeg fails by longjmp, so `calls` must own nothing that needs destroying.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(way_out_) != 0) reject_jpeg(path_, fmt::format("is damaged: {}", problem_.data()));
    calls();
  }

  static JpegDecoder& owner(j_common_ptr info) { return *static_cast<JpegDecoder*>(info->client_data); }

  [[noreturn]] static void fail(j_common_ptr info) {
    info->err->format_message(info, owner(info).problem_.data());
    std::longjmp(owner(info).way_out_, 1);
  }

  /// Cameras write many harmless oddities, so only the warnings that mean wrong pixels count.
  static void judge_warning(j_common_ptr info, int level) {
    constexpr std::array harmful{JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_ARITH_BAD_CODE,
                                 JWRN_MUST_RESYNC};
    if (level >= 0) return;
    const int code = info->err->msg_code;
    if (std::ranges::count(harmful, code) > 0 ||
        (code == JWRN_EXTRANEOUS_DATA && owner(info).has_left_over(info->err->msg_parm.i[0])))
      fail(info);
  }

  /// Whether a scan ended far before its data did, as where a part was overwritten. Padding repeats a byte or two.
  bool has_left_over(size_t count) const {
    const size_t position = bytes_.size() - info_.src->bytes_in_buffer;
    if (info_.input_scan_number == 0 || count < std::max<size_t>(bytes_.size() / 10, 256) || count > position)
      return false;
    const std::string_view skipped = bytes_.substr(position - count, count);
    return std::set(skipped.begin(), skipped.end()).size() > 32;
  }

  /// Each scan is a pass over the whole image, so a few bytes could ask for hours.
  static void limit_scans(j_common_ptr info) {
    if (owner(info).info_.input_scan_number > 500) ERREXIT(info, JERR_BAD_PROGRESSION);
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

  std::string_view bytes_;
  const Path& path_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = limit_scans};
  std::jmp_buf way_out_{};
  std::array<char, JMSG_LENGTH_MAX> problem_{};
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
    if ((byte(at + 1) & 0xF3) == 0xC3) reject_form(path, "lossless");
    at += 2 + length;
  }
  // The search starts at the scan because a thumbnail before it has an end marker of its own.
  if (!bytes.ends_with("\xFF\xD9") && bytes.find("\xFF\xD9", at) == std::string_view::npos) byte(bytes.size());
  return {JpegDecoder(bytes, path).read_header(), orientation.value_or(Orientation{})};
}

cv::Mat decode_jpeg(std::string_view bytes, const Path& path, int shrink, cv::Rect region) {
  return JpegDecoder(bytes, path).decode(shrink, region);
}

}  // namespace fovea

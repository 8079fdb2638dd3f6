#include <sstream>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/limits.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/image.h>
#include <fovea/data/image/jpeg.h>
#include <fovea/data/image/tiff.h>

namespace fovea {

namespace {

std::optional<std::array<uint64_t, 2>> pnm_sides(std::string_view bytes) {
  std::istringstream header{std::string(bytes.substr(2, 4096))};
  std::array<uint64_t, 2> sides{};
  for (uint64_t& side : sides) {
    while ((header >> std::ws).peek() == '#') header.ignore(4096, '\n');
    if (!(header >> side)) return std::nullopt;
  }
  return sides;
}

std::optional<std::array<uint64_t, 2>> header_sides(std::string_view bytes) {
  const auto number = [&](size_t offset, size_t length, bool big_endian) {
    uint64_t value = 0;
    for (size_t index = 0; index < length; ++index)
      value = value << 8 | static_cast<unsigned char>(bytes[offset + (big_endian ? index : length - 1 - index)]);
    return value;
  };
  if (bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6') return pnm_sides(bytes);
  if (bytes.size() < 26) return std::nullopt;
  if (bytes.starts_with("\x89PNG")) return {{number(16, 4, true), number(20, 4, true)}};
  if (bytes.starts_with("GIF8")) return {{number(6, 2, false), number(8, 2, false)}};
  if (!bytes.starts_with("BM")) return std::nullopt;
  if (number(14, 4, false) == 12) return {{number(18, 2, false), number(20, 2, false)}};
  // A negative height means that the rows run downwards.
  const int64_t height = static_cast<int32_t>(number(22, 4, false));
  return {{number(18, 4, false), static_cast<uint64_t>(std::abs(height))}};
}

std::optional<cv::Size> size_from_ends(const std::string& head, std::string_view tail, const Path& path) {
  if (is_jpeg(head) && tail.ends_with("\xFF\xD9")) {
    try {
      const JpegHeader header = read_jpeg_header(head + "\xFF\xD9", path);
      return header.orientation.turned(header.size);
    } catch (const InputError&) {
      return std::nullopt;  // its header is longer, or the whole file says what is wrong
    }
  }
  // A PNG's EXIF lies before its pixels or after them.
  const auto has = [](std::string_view bytes, const char* chunk) { return bytes.find(chunk) != std::string::npos; };
  const bool is_plain_png = head.starts_with("\x89PNG") && tail.ends_with("IEND\xAE\x42\x60\x82") &&
                            has(head, "IDAT") && !has(head, "eXIf") && !has(tail, "eXIf");
  return is_plain_png ? checked_header_size(head, path) : std::nullopt;
}

}  // namespace

void require_sane_size(const Path& path, uint64_t width, uint64_t height) {
  if (width > 0 && height > 0 && width <= limits::image_pixels / height) return;
  throw InputError(fmt::format("{}: its header claims {} x {} pixels, and an image has from 1 to {}", path.string(),
                               width, height, limits::image_pixels),
                   "if it is really that large, cut it into tiles");
}

std::optional<cv::Size> checked_header_size(std::string_view bytes, const Path& path) {
  const auto sides = header_sides(bytes);
  if (!sides) return std::nullopt;
  require_sane_size(path, (*sides)[0], (*sides)[1]);
  return cv::Size(static_cast<int>((*sides)[0]), static_cast<int>((*sides)[1]));
}

void require_whole_chunks(std::string_view bytes, const Path& path) {
  if (!bytes.starts_with("\x89PNG")) return;
  constexpr size_t frame = 12;  // the length, the name and the checksum
  bool has_ended = false;
  for (size_t at = 8; at + 8 <= bytes.size() && !has_ended;) {
    has_ended = bytes.substr(at + 4, 4) == "IEND";
    size_t length = 0;
    for (const unsigned char byte : bytes.substr(at, 4)) length = length << 8 | byte;
    at += frame + length;
    if (at > bytes.size())
      throw InputError(
          fmt::format("{}: is cut short: its chunks need {} bytes, and it has {}", path.string(), at, bytes.size()),
          "replace the file, or remove it");
  }
}

std::string_view png_chunk(std::string_view bytes, std::string_view name) {
  for (size_t at = 8; at + 8 <= bytes.size();) {
    size_t length = 0;
    for (const unsigned char byte : bytes.substr(at, 4)) length = length << 8 | byte;
    if (bytes.substr(at + 4, 4) == name) return bytes.substr(at + 8, length);
    at += 12 + length;
  }
  return {};
}

std::optional<cv::Size> size_if_deep(std::string_view bytes, const Path& path) {
  if (const std::optional<TiffFacts> tiff = read_tiff_facts(bytes, path))
    return tiff->depth != CV_8U || tiff->needs_libtiff() ? std::optional(tiff->size) : std::nullopt;
  const std::string_view header = bytes.starts_with("\x89PNG") ? png_chunk(bytes, "IHDR") : "";
  if (header.size() != 13 || header[8] != 16 || !png_chunk(bytes, "eXIf").empty()) return std::nullopt;
  require_whole_chunks(bytes, path);
  return checked_header_size(bytes, path);
}

bool may_exceed_rgb(std::string_view bytes) {
  if (is_jpeg(bytes) || bytes.starts_with("BM") || bytes.starts_with("GIF8") || bytes.starts_with("RIFF")) return false;
  const std::string_view header = bytes.starts_with("\x89PNG") ? png_chunk(bytes, "IHDR") : "";
  constexpr char alpha_bit = 4;
  return header.size() != 13 || header[8] == 16 || (header[9] & alpha_bit) != 0 || !png_chunk(bytes, "tRNS").empty();
}

cv::Size upright_size(const InputFile& file) {
  const Path& path = file.path();
  for (const size_t glance : {size_t{4096}, size_t{131072}}) {
    const std::string head = file.head(glance);
    std::string tail(is_jpeg(head) ? 2 : std::min<size_t>(file.size(), 32768), '\0');
    file.read(file.size() - tail.size(), tail.data(), tail.size());
    if (const auto size = size_from_ends(head, tail, path)) return *size;
    if (head.size() == file.size()) break;
  }
  return Image::open(path, nullptr, file.content_in_memory() ? [&] { return *file.content_in_memory(); } : ByteSource())
      .size();
}

}  // namespace fovea

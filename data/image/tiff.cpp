#include <tiffio.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/data/image/header.h>
#include <fovea/data/image/orientation.h>
#include <fovea/data/image/tiff.h>

namespace fovea {
namespace {

/// How a page is stored.
struct TiffPage {
  cv::Size size;
  int bands = 1;
  int stored_depth = CV_8U;
  bool is_unsigned_32 = false;  ///< which OpenCV 4 has no type for

  int depth() const { return is_unsigned_32 ? CV_64F : stored_depth == CV_16F ? CV_32F : stored_depth; }
};

std::optional<int> depth_of_samples(int format, int bits) {
  static const std::map<std::pair<int, int>, int> depths{
      {{SAMPLEFORMAT_UINT, 8}, CV_8U},     {{SAMPLEFORMAT_UINT, 16}, CV_16U},   {{SAMPLEFORMAT_UINT, 32}, CV_32S},
      {{SAMPLEFORMAT_INT, 8}, CV_8S},      {{SAMPLEFORMAT_INT, 16}, CV_16S},    {{SAMPLEFORMAT_INT, 32}, CV_32S},
      {{SAMPLEFORMAT_IEEEFP, 16}, CV_16F}, {{SAMPLEFORMAT_IEEEFP, 32}, CV_32F}, {{SAMPLEFORMAT_IEEEFP, 64}, CV_64F}};
  const auto found = depths.find({format, bits});
  return found == depths.end() ? std::nullopt : std::optional(found->second);
}

class TiffReader {
 public:
  TiffReader(std::string_view bytes, const Path& path) : bytes_(bytes), path_(path) {
    if (!bytes.starts_with("II") && !bytes.starts_with("MM")) return;
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), limits::image_bytes);
    const auto write = [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; };
    const auto size = [](thandle_t self) { return toff_t{static_cast<TiffReader*>(self)->bytes_.size()}; };
    tiff_.reset(TIFFClientOpenExt(
        "", "rm", this, supply, write, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr, options.get()));
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;

  /// Nothing where it holds no plain values.
  std::optional<TiffPage> page() const {
    if (!tiff_) return std::nullopt;
    const auto format = field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const auto bits = field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const std::optional<int> depth = depth_of_samples(format, bits);
    if (!depth || photometric() > PHOTOMETRIC_RGB) return std::nullopt;
    const auto width = field<uint32_t>(TIFFTAG_IMAGEWIDTH);
    const auto height = field<uint32_t>(TIFFTAG_IMAGELENGTH);
    require_sane_size(path_, width, height);
    return TiffPage{.size = cv::Size(static_cast<int>(width), static_cast<int>(height)),
                    .bands = std::max<int>(field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL), 1),
                    .stored_depth = *depth,
                    .is_unsigned_32 = format == SAMPLEFORMAT_UINT && bits == 32};
  }

  int photometric() const {
    uint16_t value = PHOTOMETRIC_MINISBLACK;
    TIFFGetField(tiff_.get(), TIFFTAG_PHOTOMETRIC, &value);
    return value;
  }

  Orientation orientation() const { return Orientation::from_code(field<uint16_t>(TIFFTAG_ORIENTATION)); }

  /// Skips previews and masks. Returns false at the end.
  bool turn_page() {
    while (TIFFLastDirectory(tiff_.get()) == 0) {
      if (TIFFReadDirectory(tiff_.get()) == 0) fail();
      if ((field<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) return true;
    }
    return false;
  }

  std::vector<cv::Mat> read_bands(const TiffPage& page) {
    bytes_taken_ += 1.0 * page.size.area() * page.bands * CV_ELEM_SIZE1(page.depth());
    if (bytes_taken_ > limits::raw_image_bytes)
      throw InputError(fmt::format("{}: its bands claim over {} bytes", path_.string(), limits::raw_image_bytes),
                       "if it is really that large, cut it into tiles");
    std::vector<cv::Mat> bands;
    while (std::ssize(bands) < page.bands) bands.emplace_back(page.size, page.stored_depth);
    const bool is_planar = field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const int together = is_planar ? 1 : page.bands;
    for (int first = 0; first < page.bands; first += together)
      read_blocks(std::span(bands).subspan(first, together), first);
    for (cv::Mat& band : bands) {
      band.convertTo(band, page.depth());
      if (page.is_unsigned_32) cv::add(band, 0x1p32, band, band < 0);
    }
    return bands;
  }

 private:
  template <class Value>
  Value field(uint32_t tag) const {
    Value value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  /// Fills `bands`, whose samples take turns in each tile or strip of the plane `plane`.
  void read_blocks(std::span<cv::Mat> bands, int plane) {
    TIFF* tiff = tiff_.get();
    const bool is_tiled = TIFFIsTiled(tiff) != 0;
    const cv::Size size = bands[0].size();
    const uint32_t columns = is_tiled ? field<uint32_t>(TIFFTAG_TILEWIDTH) : size.width;
    const uint32_t rows = is_tiled ? field<uint32_t>(TIFFTAG_TILELENGTH)
                                   : std::min<uint32_t>(field<uint32_t>(TIFFTAG_ROWSPERSTRIP), size.height);
    require_sane_size(path_, columns, rows);
    const size_t pixel_bytes = bands[0].elemSize() * bands.size();
    const size_t row_bytes = pixel_bytes * columns;
    const size_t most_block_bytes = 4 * pixel_bytes * size.area() + (size_t{64} << 20);
    if (row_bytes * rows > most_block_bytes) fail("its tiles are far larger than it is");

    const auto block = std::make_unique_for_overwrite<char[]>(row_bytes * rows);
    const auto room = static_cast<tmsize_t>(row_bytes * rows);
    for (int top = 0; top < size.height; top += static_cast<int>(rows)) {
      for (int left = 0; left < size.width; left += static_cast<int>(columns)) {
        const cv::Rect place =
            cv::Rect(left, top, static_cast<int>(columns), static_cast<int>(rows)) & cv::Rect({}, size);
        const tmsize_t got =
            is_tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block.get(), room)
                     : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block.get(), room);
        if (std::cmp_less(got, row_bytes * place.height)) fail();
        for (size_t band = 0; band < bands.size(); ++band)
          copy_samples(block.get() + band * bands[0].elemSize(), row_bytes, pixel_bytes, bands[band](place));
      }
    }
  }

  static void copy_samples(const char* first, size_t row_bytes, size_t pixel_bytes, cv::Mat target) {
    const auto copy_as = [&]<class Sample>(Sample) {
      for (int row = 0; row < target.rows; ++row) {
        for (int column = 0; column < target.cols; ++column)
          std::memcpy(target.ptr<Sample>(row) + column, first + row * row_bytes + column * pixel_bytes, sizeof(Sample));
      }
    };
    switch (target.elemSize()) {
      case 1:
        return copy_as(uint8_t{});
      case 2:
        return copy_as(uint16_t{});
      case 4:
        return copy_as(uint32_t{});
      default:
        return copy_as(uint64_t{});
    }
  }

  [[noreturn]] void fail(const std::string& problem = {}) const {
    throw InputError(
        fmt::format("{}: the TIFF cannot be decoded: {}", path_.string(), problem.empty() ? problem_ : problem),
        "replace the file, or save it uncompressed, or with LZW or Deflate");
  }

  static int note_error(TIFF*, void* self, const char*, const char* format, va_list values) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, values);
    static_cast<TiffReader*>(self)->problem_ = text.data();
    return 1;
  }

  static tmsize_t supply(thandle_t handle, void* destination, tmsize_t wanted) {
    auto& self = *static_cast<TiffReader*>(handle);
    if (self.position_ >= self.bytes_.size()) return 0;
    const size_t copied = self.bytes_.copy(static_cast<char*>(destination), wanted, self.position_);
    self.position_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int origin) {
    auto& self = *static_cast<TiffReader*>(handle);
    return self.position_ = offset + (origin == SEEK_SET   ? 0
                                      : origin == SEEK_CUR ? self.position_
                                                           : self.bytes_.size());
  }

  std::string_view bytes_;
  const Path& path_;
  size_t position_ = 0;
  double bytes_taken_ = 0;
  std::string problem_ = "it is cut short";
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace

std::optional<TiffFacts> read_tiff_facts(std::string_view bytes, const Path& path) {
  const TiffReader reader(bytes, path);
  const std::optional<TiffPage> page = reader.page();
  if (!page) return std::nullopt;
  return TiffFacts{.size = reader.orientation().turned(page->size),
                   .bands = page->bands,
                   .depth = page->depth(),
                   .is_negative = reader.photometric() == PHOTOMETRIC_MINISWHITE};
}

std::optional<RawImage> read_tiff(std::string_view bytes, const Path& path, Pages pages) {
  TiffReader reader(bytes, path);
  const std::optional<TiffPage> first = reader.page();
  if (!first) return std::nullopt;
  const Orientation orientation = reader.orientation();
  RawImage raw{.bands = reader.read_bands(*first), .is_grey = reader.photometric() != PHOTOMETRIC_RGB};
  while (pages == Pages::all && reader.turn_page()) {
    const std::optional<TiffPage> page = reader.page();
    const bool fits = page && page->size == first->size;
    if (fits) std::ranges::move(reader.read_bands(*page), std::back_inserter(raw.bands));
    ++(fits ? raw.pages : raw.unread_pages);
  }
  for (cv::Mat& band : raw.bands) band = orientation.upright(band);
  return raw;
}

}  // namespace fovea

#pragma once

#include <optional>

#include <fovea/data/image/raw_image.h>

namespace fovea {

// With libtiff, since OpenCV refuses floats and more than four bands, and multiplies the colours by a fourth. Both
// functions give nothing for any other file, and for the TIFFs that hold colours rather than values: palettes, YCbCr,
// CMYK, and samples that are no whole bytes.

/// Of the first page.
struct TiffFacts {
  cv::Size size;  ///< upright
  int bands = 1;
  int depth = CV_8U;
  bool is_negative = false;  ///< 0 is white

  /// Whether OpenCV would refuse or spoil its picture.
  bool needs_libtiff() const { return bands == 2 || bands > 3 || CV_ELEM_SIZE1(depth) > 2; }
};

std::optional<TiffFacts> read_tiff_facts(std::string_view bytes, const Path& path);

enum class Pages { first, all };

/// Previews and masks are no pages. Throws InputError naming `path`.
std::optional<RawImage> read_tiff(std::string_view bytes, const Path& path, Pages pages = Pages::all);

}  // namespace fovea

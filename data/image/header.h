#pragma once

#include <optional>
#include <string_view>

#include <opencv2/core.hpp>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/files.h>

namespace fovea {

/// Refuses an image by its header's size, before any memory is taken for it.
void require_sane_size(const Path& path, uint64_t width, uint64_t height);

/// The size in the header of a PNG, BMP, GIF or PNM file, once `require_sane_size` has passed it. Nothing for other
/// kinds.
std::optional<cv::Size> checked_header_size(std::string_view bytes, const Path& path);

/// Throws InputError for a PNG with a chunk that is longer than the file, for which decoders would take memory.
void require_whole_chunks(std::string_view bytes, const Path& path);

/// The content of a PNG's first chunk of that name; empty where it has none.
std::string_view png_chunk(std::string_view bytes, std::string_view name);

/// The upright size of a TIFF or PNG that is more than 8-bit grey or RGB, and is decoded only once it is known whether
/// its picture or its bands are wanted.
std::optional<cv::Size> size_if_deep(std::string_view bytes, const Path& path);

/// False for files whose kind or header shows that they hold no more than 8-bit RGB.
bool may_exceed_rgb(std::string_view bytes);

/// The size that `Image::open` would give, from the two ends of the file where those are enough. Throws InputError for
/// a file that is no image or is cut short; damage between its ends shows only when it is decoded.
cv::Size upright_size(const InputFile& file);
inline cv::Size upright_size(const Path& path) { return upright_size(InputFile(path)); }

}  // namespace fovea

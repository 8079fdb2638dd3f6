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

/// The size that `Image::open` would give, from the two ends of the file where those are enough. Throws InputError for
/// a file that is no image or is cut short; damage between its ends shows only when it is decoded.
cv::Size upright_size(const InputFile& file);
inline cv::Size upright_size(const Path& path) { return upright_size(InputFile(path)); }

}  // namespace fovea

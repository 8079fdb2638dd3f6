#pragma once

#include <fovea/data/image/image.h>

namespace fovea {

/// `read_file`, within the limit for images.
std::string read_image_bytes(const Path& path, const ByteSource& source = {});

/// `cv::imdecode`, with an InputError that names `path` for whatever it cannot decode.
cv::Mat decode_with_opencv(const std::string& bytes, const Path& path, int flags);

/// The upright 8-bit RGB picture of any file but a JPEG: the high bytes of its first three bands, or of its first.
cv::Mat decode_picture(const std::string& bytes, const Path& path);

}  // namespace fovea

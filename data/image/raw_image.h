#pragma once

#include <opencv2/core.hpp>

#include <fovea/core/base/files.h>

namespace fovea {

/// An image as its file has it, but upright.
struct RawImage {
  std::vector<cv::Mat>
      bands;             ///< of one size, each with one channel of any depth; red, green and blue come in that order
  int pages = 1;         ///< whose bands follow one another
  int unread_pages = 0;  ///< that have another size or kind than the first
  bool is_grey = false;  ///< a TIFF says that its bands are no colours

  size_t bytes() const;
};

/// Throws InputError naming `path`.
RawImage decode_raw(const std::string& bytes, const Path& path);

/// "16-bit", "signed 16-bit" or "floating-point".
std::string depth_in_words(int depth);

}  // namespace fovea

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fovea {

struct TextRow {
  int line = 0;  ///< where it starts, from 1
  std::vector<std::string> cells;
};

/// Up to `most` rows by RFC 4180, with any line ends. Cells are trimmed, and rows of empty cells left out. Throws
/// InputError, naming `origin`, for a quote that is never closed.
std::vector<TextRow> parse_delimited(std::string_view text, char delimiter, const std::string& origin,
                                     size_t most = SIZE_MAX);

}  // namespace fovea

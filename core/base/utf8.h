#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fovea {

void append_utf8(uint32_t code_point, std::string& text);
constexpr uint32_t joined_surrogates(uint32_t high, uint32_t low) {
  return 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF);
}

/// `text` with U+FFFD for each byte that is not valid UTF-8.
std::string valid_utf8(std::string_view text);

/// `text` with its control characters, other than newlines, spelt out, so that a file name cannot steer a terminal.
std::string printable(std::string_view text);
/// The same with newlines spelt out too.
std::string printable_line(std::string_view text);

}  // namespace fovea

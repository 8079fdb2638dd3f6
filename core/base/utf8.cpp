#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>

namespace fovea {
namespace {

/// The length of the valid UTF-8 sequence that `text` starts with, or 0.
size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<uint32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= smallest[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

}  // namespace

void append_utf8(uint32_t code_point, std::string& text) {
  const int tail = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  text += static_cast<char>(tail == 0 ? code_point : (0xFF80U >> tail | code_point >> (6 * tail)) & 0xFF);
  for (int left = tail - 1; left >= 0; --left) text += static_cast<char>(0x80 | (code_point >> (6 * left) & 0x3F));
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = sequence_length(text);
    valid += length > 0 ? text.substr(0, length) : "\xEF\xBF\xBD";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

std::string printable(std::string_view text) {
  std::string safe;
  for (const char letter : valid_utf8(text)) {
    const auto code = static_cast<unsigned char>(letter);
    // U+0080 to U+009F are controls too: U+009B starts an escape sequence.
    const bool is_high_control = code >= 0x80 && code < 0xA0 && safe.ends_with('\xC2');
    if (is_high_control) safe.pop_back();
    if ((code < 0x20 && letter != '\n') || code == 0x7F || is_high_control) {
      safe += fmt::format("\\x{:02x}", code);
    } else {
      safe += letter;
    }
  }
  return safe;
}

std::string printable_line(std::string_view text) {
  return fmt::format("{}", fmt::join(split(printable(text), '\n'), "\\x0a"));
}

}  // namespace fovea

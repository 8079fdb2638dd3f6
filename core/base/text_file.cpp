#include <array>
#include <cstdint>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/core/base/utf8.h>

namespace fovea {

namespace {

/// `bytes` starts with the byte-order mark.
std::string utf8_of_utf16(std::string_view bytes) {
  const size_t high = bytes[0] == '\xFF' ? 1 : 0;
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<unsigned char>(bytes[at + high]) << 8 | static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0xD800 >> 10 && at + 3 < bytes.size()) {
      at += 2;
      code = joined_surrogates(code, unit(at));
    }
    append_utf8(code, text);
  }
  return text;
}

}  // namespace

std::string read_text_file(const Path& path, size_t max_bytes, std::string_view what) {
  std::string text = read_file(path, max_bytes, what);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = utf8_of_utf16(text);
  if (text.starts_with("version https://git-lfs"))
    throw InputError(fmt::format("{}: is a Git LFS pointer, not {}", path.string(), what), "run 'git lfs pull'");
  if (text.find('\0') == std::string::npos) return text;
  throw InputError(fmt::format("{}: is not text, as {} is", path.string(), what), "save it as UTF-8");
}

}  // namespace fovea

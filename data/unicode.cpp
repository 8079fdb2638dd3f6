#include <iconv.h>
#include <utf8proc.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/data/unicode.h>

namespace fovea {
namespace {

std::string in_unicode_form(std::string_view text, utf8proc_option_t form) {
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; })) return std::string(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped, form);
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return length < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(mapped), length);
}

}  // namespace

std::string composed(std::string_view text) { return in_unicode_form(text, UTF8PROC_COMPOSE); }

std::string folded(std::string_view name) { return lowercase(composed(name)); }

std::optional<int64_t> find_in_any_form(const ClassTable& classes, const std::string& name) {
  if (const auto index = classes.find(name)) return index;
  if (const auto index = classes.find(composed(name))) return index;
  return classes.find(in_unicode_form(name, UTF8PROC_DECOMPOSE));
}

std::string decoded_from(const std::string& encoding, std::string bytes, const std::string& place) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw InputError(fmt::format("{}: the encoding '{}' is not known", place, encoding), "save the file as UTF-8");
  std::string text(4 * bytes.size(), '\0');
  char* next_in = bytes.data();
  char* next_out = text.data();
  size_t left_in = bytes.size();
  size_t left_out = text.size();
  iconv(converter, &next_in, &left_in, &next_out, &left_out);
  iconv_close(converter);
  text.resize(text.size() - left_out);
  if (left_in == 0) return text;
  throw InputError(
      fmt::format("{}:{}: is not text in the encoding {}", place, 1 + std::ranges::count(text, '\n'), encoding),
      "name its true encoding, or save it as UTF-8");
}

}  // namespace fovea

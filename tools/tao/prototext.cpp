#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>
#include <fovea/tools/tao/prototext.h>

namespace fovea::tao {

namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("_.+-").find(letter) != std::string_view::npos;
}

class PrototextParser {
 public:
  PrototextParser(std::string_view text, Place origin) : text_(text), place_(std::move(origin)) {
    if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  }

  Field run() {
    Field root{.place = place_, .is_section = true};
    while (peek() != end_of_text) read_field(root, 0);
    return root;
  }

 private:
  static constexpr int end_of_text = -1;

  [[noreturn]] void fail(
      const std::string& problem,
      const std::string& hint = "a field is `name: value` or `name { ... }`, and text is in straight quotes") const {
    throw InputError(place_.prefix() + problem, hint);
  }

  /// No more is quoted, since the rest may be a key.
  size_t first_character_bytes() const {
    size_t bytes = 1;
    while (bytes < text_.size() && (static_cast<uint8_t>(text_[bytes]) & 0xC0) == 0x80) ++bytes;
    return bytes;
  }

  [[noreturn]] void fail_to_find(const std::string& wanted) const {
    fail(fmt::format(
        "{} is needed, but there is {}", wanted,
        text_.empty() ? "the file's end" : "'" + printable(text_.substr(0, first_character_bytes())) + "'"));
  }

  int peek() {
    for (bool in_comment = false; !text_.empty(); text_.remove_prefix(1)) {
      const bool ends_line = text_[0] == '\n' || (text_[0] == '\r' && !text_.starts_with("\r\n"));
      place_.line += ends_line ? 1 : 0;
      in_comment = !ends_line && (in_comment || text_[0] == '#');
      if (!in_comment && std::isspace(static_cast<unsigned char>(text_[0])) == 0)
        return static_cast<unsigned char>(text_[0]);
    }
    return end_of_text;
  }

  bool skip(char letter) {
    if (peek() != letter) return false;
    text_.remove_prefix(1);
    return true;
  }

  std::string read_word(const std::string& wanted) {
    peek();
    const size_t length = std::ranges::find_if_not(text_, is_word_letter) - text_.begin();
    if (length == 0) fail_to_find(wanted);
    return std::string(std::exchange(text_, text_.substr(length)).substr(0, length));
  }

  std::string read_quoted() {
    const char quote = text_[0];
    std::string value;
    for (size_t at = 1; at < text_.size() && text_[at] != '\n'; ++at) {
      if (text_[at] == quote) {
        text_.remove_prefix(at + 1);
        return value;
      }
      // Other backslashes stay, as in a Windows path.
      const std::string_view next = text_.substr(at + 1, 3);
      const bool is_octal =
          next.size() == 3 && next[0] <= '3' && next.find_first_not_of("01234567") == std::string_view::npos;
      if (text_[at] == '\\' && is_octal) {
        value += static_cast<char>(std::stoi(std::string(next), nullptr, 8));
        at += 3;
      } else {
        value += text_[at] == '\\' && (next.starts_with(quote) || next.starts_with('\\')) ? text_[++at] : text_[at];
      }
    }
    fail("this line's quote is not closed", "close it on the same line");
  }

  void read_value(const std::string& name, Field& parent, int depth) {
    peek();
    if (depth > limits::spec_depth || ++values_ > limits::spec_values)
      fail(fmt::format("the spec has over {} levels or {} values", limits::spec_depth, limits::spec_values), "");
    Field field{name, place_};
    if (const char closing = peek() == '{' ? '}' : '>'; skip('{') || skip('<')) {
      field.is_section = true;
      while (!skip(closing)) {
        if (peek() == end_of_text)
          throw InputError(fmt::format("{}the section '{}' is not closed", field.place.prefix(), name),
                           "a '}' is missing somewhere after it");
        read_field(field, depth + 1);
      }
    } else if (peek() == '"' || peek() == '\'') {
      while (peek() == '"' || peek() == '\'') field.text += read_quoted();
    } else {
      field.text = read_word(fmt::format("a value for '{}'", name));
    }
    parent.children.push_back(std::move(field));
  }

  void read_field(Field& parent, int depth) {
    const std::string name = read_word("a field's name");
    if (!skip(':') && peek() != '{' && peek() != '<') fail_to_find(fmt::format("':' or '{{' after '{}'", name));
    if (skip('[')) {
      for (; !skip(']'); skip(',')) read_value(name, parent, depth);
    } else {
      read_value(name, parent, depth);
    }
    if (!skip(',')) skip(';');
  }

  std::string_view text_;
  Place place_;
  int values_ = 0;
};

}  // namespace

Field parse_prototext(std::string_view text, const Place& origin) { return PrototextParser(text, origin).run(); }

bool is_prototext(std::string_view text) {
  constexpr std::string_view ending = "_config";
  for (size_t at = text.find(ending); at != std::string_view::npos; at = text.find(ending, at + 1)) {
    size_t start = at;
    while (start > 0 && is_word_letter(text[start - 1])) --start;
    size_t line = start;
    while (line > 0 && (text[line - 1] == ' ' || text[line - 1] == '\t')) --line;
    if (line > 0 && text[line - 1] != '\n' && text[line - 1] != '\r' && text[line - 1] != '\xBF') continue;
    // With a colon it could be YAML, unless it is at the top.
    const size_t next = text.find_first_not_of(line == start ? " \t\r\n:" : " \t\r\n", at + ending.size());
    if (next != std::string_view::npos && text[next] == '{' && !text.substr(start).starts_with("x-") &&
        text[start] != '_')
      return true;
  }
  return false;
}

}  // namespace fovea::tao

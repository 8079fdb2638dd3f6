#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>

namespace fovea {
namespace {

class JsonParser {
 public:
  JsonParser(std::string_view text, std::string source) : text_(text), source_(std::move(source)) {}

  Tree document() {
    Tree tree = value(0);
    skip_blanks();
    if (position_ != text_.size()) fail("the end of the text");
    return tree;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw InputError(fmt::format("{}: its JSON is damaged: expected {} at byte {}", source_, expected, position_));
  }

  void skip_blanks() { position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size()); }

  bool take(char letter) {
    skip_blanks();
    if (!text_.substr(position_).starts_with(letter)) return false;
    ++position_;
    return true;
  }

  void expect(char letter) {
    if (!take(letter)) fail(fmt::format("'{}'", letter));
  }

  char next() {
    if (position_ == text_.size()) fail("more text");
    return text_[position_++];
  }

  Tree value(int depth) {
    if (depth > limits::json_depth) fail(fmt::format("at most {} levels of nesting", limits::json_depth));
    Tree tree = take('{') ? object(depth) : take('[') ? array(depth) : take('"') ? Tree(string()) : literal();
    tree.place.source = source_;
    return tree;
  }

  Tree object(int depth) {
    Tree tree = Tree::map();
    if (take('}')) return tree;
    do {
      expect('"');
      std::string key = string();
      expect(':');
      tree.add(std::move(key), value(depth + 1));
    } while (take(','));
    expect('}');
    return tree;
  }

  Tree array(int depth) {
    Tree tree = Tree::list();
    if (take(']')) return tree;
    do {
      tree.items().push_back(value(depth + 1));
    } while (take(','));
    expect(']');
    return tree;
  }

  Tree literal() {
    const std::string word(text_.substr(position_, text_.find_first_of(",]} \t\r\n", position_) - position_));
    if (word != "null" && word != "true" && word != "false" && !parse_number(word)) fail("a value");
    position_ += word.size();
    return word == "null" ? Tree() : Tree::plain(word);
  }

  std::string string() {
    constexpr std::string_view escapes = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    std::string result;
    for (char letter = next(); letter != '"'; letter = next()) {
      if (letter != '\\') {
        result += letter;
      } else if (const char escape = next(); escape == 'u') {
        append_code_point(result);
      } else if (const size_t index = escapes.find(escape); index != std::string_view::npos) {
        result += meanings[index];
      } else {
        fail("an escape sequence");
      }
    }
    return result;
  }

  uint32_t code_unit() {
    const std::string digits{next(), next(), next(), next()};
    uint32_t unit = 0;
    if (std::from_chars(digits.data(), digits.data() + 4, unit, 16).ptr != digits.data() + 4) fail("four hex digits");
    return unit;
  }

  void append_code_point(std::string& result) {
    uint32_t code = code_unit();
    if (code >= 0xD800 && code < 0xDC00) {
      if (next() != '\\' || next() != 'u') fail("the second half of a surrogate pair");
      code = joined_surrogates(code, code_unit());
    }
    append_utf8(code, result);
  }

  std::string_view text_;
  std::string source_;
  size_t position_ = 0;
};

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : valid_utf8(text)) {
    if (static_cast<unsigned char>(letter) < 0x20) {
      result += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      if (letter == '"' || letter == '\\') result += '\\';
      result += letter;
    }
  }
  return result + '"';
}

std::string json_scalar(const Tree& tree) {
  if (tree.is_null()) return "null";
  if (tree.kind() == Tree::Kind::plain) {
    if (tree.text() == "true" || tree.text() == "false") return tree.text();
    if (const auto integer = parse_integer(tree.text())) return std::to_string(*integer);
    if (const auto number = parse_number(tree.text())) return fmt::format("{}", *number);
  }
  return json_string(tree.text());
}

/// A negative `indent` keeps everything on one line.
void write_json(const Tree& tree, int indent, std::string& out) {
  if (!tree.is_list() && !tree.is_map()) {
    out += json_scalar(tree);
    return;
  }
  const auto is_leaf = [](const Tree& item) { return item.items().empty(); };
  const bool flat =
      indent < 0 || tree.items().empty() || (tree.is_list() && std::ranges::all_of(tree.items(), is_leaf));
  out += tree.is_map() ? '{' : '[';
  for (size_t index = 0; index < tree.items().size(); ++index) {
    if (index > 0) out += flat ? ", " : ",";
    if (!flat) out += "\n" + std::string(indent + 2, ' ');
    if (tree.is_map()) out += json_string(tree.keys()[index]) + ": ";
    write_json(tree.items()[index], flat ? -1 : indent + 2, out);
  }
  if (!flat) out += "\n" + std::string(indent, ' ');
  out += tree.is_map() ? '}' : ']';
}

}  // namespace

Tree parse_json(std::string_view text, const std::string& source) { return JsonParser(text, source).document(); }

std::string to_json(const Tree& tree) {
  std::string out;
  write_json(tree, -1, out);
  return out;
}

std::string to_pretty_json(const Tree& tree) {
  std::string out;
  write_json(tree, 0, out);
  return out + '\n';
}

}  // namespace fovea

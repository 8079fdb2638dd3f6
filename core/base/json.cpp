#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>

namespace fovea {
namespace {

/// Builds a Tree from the parser's events, which keeps the keys in their order.
class TreeBuilder : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit TreeBuilder(std::string source) : source_(std::move(source)), open_{Tree::list()} {}

  Tree take_document() { return std::move(open_.at(0).items().at(0)); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return open(Tree::map()); }
  bool start_array(size_t) override { return open(Tree::list()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    keys_.push_back(std::move(name));
    return true;
  }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    const std::string message = error.what();  // it starts with a code in brackets, and can end with a long token
    const std::string reason = printable_line(message.substr(message.find("] ") + 2, 200));
    throw InputError(fmt::format("{}: its JSON is damaged: {}", source_, reason));
  }

 private:
  bool add(Tree value) {
    value.place.source = source_;
    if (open_.back().is_list()) {
      open_.back().items().push_back(std::move(value));
    } else {
      open_.back().add(std::move(keys_.back()), std::move(value));
      keys_.pop_back();
    }
    return true;
  }

  bool open(Tree container) {
    if (std::ssize(open_) > limits::json_depth + 1)
      throw InputError(
          fmt::format("{}: its JSON is damaged: it has over {} levels of nesting", source_, limits::json_depth));
    open_.push_back(std::move(container));
    return true;
  }

  bool close() {
    Tree container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  std::string source_;
  std::vector<Tree> open_;         ///< outermost first, after a list that receives the document
  std::vector<std::string> keys_;  ///< that still wait for their values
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

Tree parse_json(std::string_view text, const std::string& source) {
  TreeBuilder builder(source);
  nlohmann::json::sax_parse(text, &builder);
  return builder.take_document();
}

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

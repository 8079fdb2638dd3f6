#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/tools/tao/field.h>

namespace fovea::tao {

namespace {

std::string interpolated(std::string text, const Tree& root) {
  constexpr int most_references = 32;
  for (int done = 0; done < most_references && text.size() < 65536; ++done) {
    const size_t start = text.find("${");
    const size_t end = text.find('}', start);
    const Tree* value = end == std::string::npos ? nullptr : root.find_path(text.substr(start + 2, end - start - 2));
    if (value == nullptr || !value->is_scalar()) break;
    text.replace(start, end + 1 - start, value->text());
  }
  return text;
}

void add_fields(const std::string& name, const Tree& tree, const Tree& root, Field& parent) {
  if (tree.is_null() || tree.text() == "???") return;
  if (tree.is_list()) {
    for (const Tree& item : tree.items()) add_fields(name, item, root, parent);
    return;
  }
  Field field{.name = name, .place = tree.place, .is_section = tree.is_map(), .text = interpolated(tree.text(), root)};
  for (size_t index = 0; index < tree.keys().size(); ++index)
    add_fields(tree.keys()[index], tree.items()[index], root, field);
  parent.children.push_back(std::move(field));
}

/// A number or a quotient of two, as Python or protobuf spells them.
std::optional<double> value_of(std::string_view text) {
  text = trim(text);
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    const auto above = value_of(text.substr(0, slash));
    const auto below = parse_number(trim(text.substr(slash + 1)));
    return above && below && std::isfinite(*above / *below) ? std::optional(*above / *below) : std::nullopt;
  }
  if (text.ends_with('f')) text.remove_suffix(1);
  return parse_number(text);
}

}  // namespace

std::vector<Node> Node::all(std::string_view path) const {
  if (const size_t dot = path.find('.'); dot != std::string_view::npos)
    return (*this)[path.substr(0, dot)].all(path.substr(dot + 1));
  std::vector<Node> found;
  for (Field& child : field_ != nullptr ? std::span(field_->children) : std::span<Field>()) {
    if (child.name == path) found.emplace_back(&child);
  }
  return found;
}

Node Node::operator[](std::string_view path) const {
  const std::vector<Node> found = all(path);
  return found.empty() ? Node() : found[0];
}

void Node::reject(const char* expected) const {
  throw InputError(fmt::format("{}{} must be {}, but is {}", field_->place.prefix(), field_->name, expected,
                               field_->is_section ? "a section" : "'" + field_->text + "'"));
}

std::string Node::text(const std::string& absent) const {
  if (field_ == nullptr) return absent;
  if (field_->is_section) reject("a value");
  if (field_->fate == Field::Fate::unread) field_->fate = Field::Fate::carried;
  return field_->text;
}

double Node::number(double absent) const {
  if (field_ == nullptr) return absent;
  const auto value = value_of(text());
  if (!value || std::abs(*value) > 1e15) reject("a number");
  // TAO's own files spell 0.2 as 0.20000000298, the float's digits.
  return *value == std::round(*value) ? *value
                                      : parse_number(fmt::format("{}", static_cast<float>(*value))).value_or(*value);
}

bool Node::flag(bool absent) const {
  if (field_ == nullptr) return absent;
  const std::string word = lowercase(text());
  if (word == "true" || word == "t" || word == "1" || word == "yes" || word == "on") return true;
  if (word != "false" && word != "f" && word != "0" && word != "no" && word != "off") reject("true or false");
  return false;
}

std::vector<std::vector<double>> Node::number_lists() const {
  std::vector<std::vector<double>> lists(1);
  std::string word;
  for (const char letter : text() + "]") {
    if (std::string_view("[](),").find(letter) == std::string_view::npos) {
      word += letter;
      continue;
    }
    const auto value = value_of(word);
    if (!trim(word).empty() && (!value || std::abs(*value) > 1e15)) reject("a list of numbers");
    if (value) lists.back().push_back(*value);
    word.clear();
    if (letter != ',' && !lists.back().empty()) lists.emplace_back();
  }
  lists.pop_back();
  return lists;
}

std::vector<double> Node::numbers(std::string_view path) const {
  std::vector<double> values;
  for (const Node& node : all(path)) {
    if (parse_number(node.text())) {
      values.push_back(node.number());
      continue;
    }
    for (const std::vector<double>& list : node.number_lists()) values.insert(values.end(), list.begin(), list.end());
  }
  return values;
}

void Node::mark(Field::Fate fate, const std::string& why) const {
  if (field_ == nullptr) return;
  field_->why = field_->fate == fate && field_->why != why ? field_->why + "; " + why : why;
  field_->fate = fate;
}

void Node::expect(const std::string& expected, const std::string& why) const {
  if (field_ == nullptr) return;
  const auto as_number = value_of(expected);
  const bool matches = as_number                                   ? number() == *as_number
                       : expected == "true" || expected == "false" ? flag() == (expected == "true")
                                                                   : lowercase(text()) == lowercase(expected);
  if (!matches) left_out(why);
}

Field field_of(const Tree& root) {
  Field holder;
  add_fields("", root, root, holder);
  return holder.children.empty() ? holder : holder.children[0];
}

}  // namespace fovea::tao

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/text.h>
#include <fovea/core/spec/codecs.h>

namespace fovea {

void reject_value(const Tree& tree, const std::string& key, const std::string& expected, const std::string& hint) {
  constexpr size_t longest = 80;
  std::string found = tree.is_null() ? "empty" : tree.is_scalar() ? "'" + tree.text() + "'" : to_json(tree);
  if (found.size() > longest) found = found.substr(0, longest) + "...";
  throw InputError(fmt::format("{}{} must be {}, but is {}", tree.place.prefix(), key, expected, found), hint);
}

namespace detail {

bool read_boolean(const Tree& tree, const std::string& key) {
  const std::string word = lowercase(tree.text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject_value(tree, key, "true or false");
}

int64_t read_integer(const Tree& tree, const std::string& key, Range range, int64_t lowest, int64_t highest) {
  const auto value = parse_integer(tree.text());
  if (!value) reject_value(tree, key, "an integer");
  if (!range.contains(static_cast<double>(*value))) reject_value(tree, key, range.describe());
  if (*value < lowest || *value > highest) reject_value(tree, key, fmt::format("from {} to {}", lowest, highest));
  return *value;
}

double read_number(const Tree& tree, const std::string& key, Range range) {
  const auto value = parse_number(tree.text());
  const bool has_comma = tree.text().find(',') != std::string::npos;
  if (!value) reject_value(tree, key, "a number", has_comma ? "the decimal mark is a point" : "");
  if (!range.contains(*value)) reject_value(tree, key, range.describe());
  return *value;
}

std::string read_text(const Tree& tree, const std::string& key) {
  if (!tree.is_scalar()) reject_value(tree, key, "text");
  return tree.text();
}

Path read_path(const Tree& tree, const std::string& key) {
  if (tree.is_null() || (tree.is_scalar() && trim(tree.text()).empty())) {
    throw InputError(fmt::format("{}{} is empty, but must be a path", tree.place.prefix(), key),
                     "an empty path never means the working folder; write '.' for that");
  }
  if (!tree.is_scalar()) reject_value(tree, key, "a path");
  return resolve_path(tree.text(), tree.place.base);
}

size_t read_choice(const Tree& tree, const std::string& key, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, lowercase(tree.text()), lowercase);
  if (found == names.end()) reject_value(tree, key, name_choices(names));
  return static_cast<size_t>(found - names.begin());
}

const std::string& read_name(const Tree& tree, const std::string& key, const std::vector<std::string>& names) {
  return names[read_choice(tree, key, names)];
}

std::string name_choices(const std::vector<std::string>& names) {
  if (names.size() == 1) return names[0];
  return fmt::format("{} or {}", fmt::join(std::span(names).first(names.size() - 1), ", "), names.back());
}

Tree type_schema(const char* type, Range range) {
  Tree schema = Tree::map({{"type", type}});
  if (std::isfinite(range.low)) schema.add(range.includes_low ? "minimum" : "exclusiveMinimum", range.low);
  if (std::isfinite(range.high)) schema.add(range.includes_high ? "maximum" : "exclusiveMaximum", range.high);
  return schema;
}

Tree choice_schema(const std::vector<std::string>& names) { return Tree::map({{"enum", Tree::list_of(names)}}); }

Tree any_schema(std::vector<Tree> alternatives) { return Tree::map({{"anyOf", Tree::list(std::move(alternatives))}}); }

Tree list_schema(const Tree& item, size_t count) {
  Tree schema = Tree::map({{"type", "array"}, {"items", item}});
  for (const char* bound : {"minItems", "maxItems"}) {
    if (count > 0) schema.add(bound, count);
  }
  return schema;
}

}  // namespace detail
}  // namespace fovea

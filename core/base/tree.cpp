#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/tree.h>

namespace fovea {

std::string Place::prefix() const {
  if (source.empty()) return {};
  return line > 0 ? fmt::format("{}:{}: ", source, line) : source + ": ";
}

Tree::Tree(double number) {
  if (!std::isfinite(number)) return;
  kind_ = Kind::plain;
  text_ = fmt::format("{}", number);
}

Tree Tree::plain(std::string text) {
  Tree tree(std::move(text));
  tree.kind_ = Kind::plain;
  return tree;
}

Tree Tree::list(std::vector<Tree> items) {
  Tree tree;
  tree.kind_ = Kind::list;
  tree.items_ = std::move(items);
  return tree;
}

Tree Tree::map(std::initializer_list<std::pair<std::string, Tree>> entries) {
  Tree tree;
  tree.kind_ = Kind::map;
  for (const auto& [key, value] : entries) tree.add(key, value);
  return tree;
}

double Tree::number() const {
  if (const auto value = parse_number(text_)) return *value;
  throw InputError(fmt::format("{}found '{}' where a number is needed", place.prefix(), text_));
}

int64_t Tree::integer() const {
  if (const auto value = parse_integer(text_)) return *value;
  throw InputError(fmt::format("{}found '{}' where an integer is needed", place.prefix(), text_));
}

const Tree* Tree::find(std::string_view key) const {
  const auto found = std::ranges::find(keys_, key);
  return found == keys_.end() ? nullptr : &items_[found - keys_.begin()];
}

Tree* Tree::find(std::string_view key) { return const_cast<Tree*>(std::as_const(*this).find(key)); }

const Tree* Tree::find_path(std::string_view path) const {
  const Tree* node = this;
  for (const std::string& key : split(path, '.')) {
    node = node->find(key);
    if (node == nullptr) break;
  }
  return node;
}

const Tree& Tree::at(std::string_view key) const {
  if (const Tree* value = find(key)) return *value;
  throw InputError(fmt::format("{}the key '{}' is missing", place.prefix(), key));
}

Tree& Tree::set(std::string_view key, Tree value) {
  if (Tree* existing = find(key)) return *existing = std::move(value);
  return add(std::string(key), std::move(value));
}

Tree& Tree::add(std::string key, Tree value) {
  kind_ = Kind::map;
  keys_.push_back(std::move(key));
  return items_.emplace_back(std::move(value));
}

void Tree::erase(std::string_view key) {
  const auto found = std::ranges::find(keys_, key);
  if (found == keys_.end()) return;
  items_.erase(items_.begin() + (found - keys_.begin()));
  keys_.erase(found);
}

std::string child_key(std::string_view parent, std::string_view key) {
  return parent.empty() ? std::string(key) : fmt::format("{}.{}", parent, key);
}

}  // namespace fovea

#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

/// Where a value was written.
struct Place {
  std::string source;  ///< a file's name, or "the command line"
  int line = 0;        ///< from 1; 0 where unknown
  Path base;           ///< what relative paths are relative to; empty leaves them as written

  /// "spec.yaml:12: ", or nothing for a value that no person wrote.
  std::string prefix() const;
};

/// A YAML or JSON value. Scalars keep their text, and the reader of a field decides what it means.
class Tree {
 public:
  /// `plain` is an unquoted scalar, which may be a number or a boolean; `string` is text for certain.
  enum class Kind { null, plain, string, list, map };

  Tree() = default;
  Tree(std::string text) : kind_(Kind::string), text_(std::move(text)) {}
  Tree(const char* text) : Tree(std::string(text)) {}
  Tree(std::string_view text) : Tree(std::string(text)) {}
  /// Non-finite numbers become null.
  Tree(double number);
  template <std::integral Integer>
  Tree(Integer number) : kind_(Kind::plain), text_(std::to_string(number)) {
    if constexpr (std::same_as<Integer, bool>) text_ = number ? "true" : "false";
  }

  static Tree plain(std::string text);
  static Tree list(std::vector<Tree> items = {});
  static Tree map(std::initializer_list<std::pair<std::string, Tree>> entries = {});
  template <class Range>
  static Tree list_of(const Range& values) {
    return list({std::begin(values), std::end(values)});
  }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_scalar() const { return kind_ == Kind::plain || kind_ == Kind::string; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }

  const std::string& text() const { return text_; }
  /// These two throw InputError where the value is something else.
  double number() const;
  int64_t integer() const;

  /// A list's items, or a map's values in the order of `keys()`.
  const std::vector<Tree>& items() const { return items_; }
  std::vector<Tree>& items() { return items_; }
  const std::vector<std::string>& keys() const { return keys_; }

  const Tree* find(std::string_view key) const;
  Tree* find(std::string_view key);
  /// Follows a dotted path such as "train.optimizer.lr".
  const Tree* find_path(std::string_view path) const;
  /// Throws InputError where the key is missing.
  const Tree& at(std::string_view key) const;

  /// Sets or replaces a key. A null becomes a map.
  Tree& set(std::string_view key, Tree value);
  /// Adds a key that the caller knows to be new.
  Tree& add(std::string key, Tree value);
  void erase(std::string_view key);

  Place place;

 private:
  Kind kind_ = Kind::null;
  std::string text_;
  std::vector<Tree> items_;
  std::vector<std::string> keys_;
};

/// Joins the keys of a dotted path.
std::string child_key(std::string_view parent, std::string_view key);

}  // namespace fovea

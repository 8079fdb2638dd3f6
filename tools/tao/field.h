#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/base/tree.h>

namespace fovea::tao {

/// A field of a TAO spec, with what the import has made of it. A list is its field repeated.
struct Field {
  enum class Fate { unread, carried, approximated, left_out };

  std::string name;
  Place place;
  bool is_section = false;
  std::string text;
  std::vector<Field> children;
  Fate fate = Fate::unread;
  std::string why;
};

/// A field that may be absent. Reading its value marks it as carried over.
class Node {
 public:
  explicit Node(Field* field = nullptr) : field_(field) {}

  explicit operator bool() const { return field_ != nullptr; }
  bool is_section() const { return field_ != nullptr && field_->is_section; }
  /// The first at a dotted path.
  Node operator[](std::string_view path) const;
  /// Every repetition of the path's last name.
  std::vector<Node> all(std::string_view path) const;
  /// This one if it is there.
  Node otherwise(Node other) const { return field_ != nullptr ? *this : other; }
  Place place() const { return field_ != nullptr ? field_->place : Place(); }

  // Each throws InputError for a value of another kind.
  std::string text(const std::string& absent = {}) const;
  double number(double absent = 0) const;
  bool flag(bool absent = false) const;
  /// Of all repetitions at `path`, each of which may be a Python list in a string, such as "[(1, 2), 1.0/3.0]".
  std::vector<double> numbers(std::string_view path) const;
  /// The innermost lists of such a string.
  std::vector<std::vector<double>> number_lists() const;

  void approximated(const std::string& why) const { mark(Field::Fate::approximated, why); }
  void left_out(const std::string& why) const { mark(Field::Fate::left_out, why); }
  /// Carried over where the value is `expected`, which Fovea always has, and left out otherwise.
  void expect(const std::string& expected, const std::string& why) const;

 private:
  void mark(Field::Fate fate, const std::string& why) const;
  [[noreturn]] void reject(const char* expected) const;

  Field* field_;
};

/// From YAML, with `${a.b}` replaced where that key has a value, and without what is null or `???`.
Field field_of(const Tree& root);

}  // namespace fovea::tao

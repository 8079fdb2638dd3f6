#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <fovea/core/spec/fields.h>

// The types that an option may have. Specialise Codec to add one.
namespace fovea {

/// Throws "<place>: <key> must be <expected>, but is <value>".
[[noreturn]] void reject_value(const Tree& tree, const std::string& key, const std::string& expected,
                               const std::string& hint = {});

namespace detail {
bool read_boolean(const Tree& tree, const std::string& key);
int64_t read_integer(const Tree& tree, const std::string& key, Range range, int64_t lowest, int64_t highest);
double read_number(const Tree& tree, const std::string& key, Range range);
std::string read_text(const Tree& tree, const std::string& key);
Path read_path(const Tree& tree, const std::string& key);
size_t read_choice(const Tree& tree, const std::string& key, const std::vector<std::string>& names);
const std::string& read_name(const Tree& tree, const std::string& key, const std::vector<std::string>& names);
std::string name_choices(const std::vector<std::string>& names);

Tree type_schema(const char* type, Range range = {});
Tree choice_schema(const std::vector<std::string>& names);
Tree any_schema(std::vector<Tree> alternatives);
/// A list of `item`, of `count` where that is not 0.
Tree list_schema(const Tree& item, size_t count = 0);
}  // namespace detail

template <>
struct Codec<bool> {
  static std::string name() { return "boolean"; }
  static Tree schema(Range) {
    return detail::any_schema({detail::type_schema("boolean"), detail::choice_schema({"yes", "no", "on", "off"})});
  }
  static bool read(const Tree& tree, const std::string& key, Range) { return detail::read_boolean(tree, key); }
  static Tree write(bool value) { return value; }
};

template <std::signed_integral Integer>
struct Codec<Integer> {
  static std::string name() { return "integer"; }
  static Tree schema(Range range) { return detail::type_schema("integer", range); }
  static Integer read(const Tree& tree, const std::string& key, Range range) {
    using Limits = std::numeric_limits<Integer>;
    return static_cast<Integer>(detail::read_integer(tree, key, range, Limits::min(), Limits::max()));
  }
  static Tree write(Integer value) { return value; }
};

template <>
struct Codec<double> {
  static std::string name() { return "number"; }
  static Tree schema(Range range) { return detail::type_schema("number", range); }
  static double read(const Tree& tree, const std::string& key, Range range) {
    return detail::read_number(tree, key, range);
  }
  static Tree write(double value) { return value; }
};

template <>
struct Codec<std::string> {
  static std::string name() { return "text"; }
  static Tree schema(Range) { return Tree::map({{"type", Tree::list({"string", "number", "boolean"})}}); }
  static std::string read(const Tree& tree, const std::string& key, Range) { return detail::read_text(tree, key); }
  static Tree write(const std::string& value) { return value; }
};

/// A part of the spec that its owner reads later.
template <>
struct Codec<Tree> {
  static std::string name() { return "keys"; }
  static Tree read(const Tree& tree, const std::string&, Range) { return tree; }
  static Tree write(const Tree& tree) { return tree; }
};

/// Resolved against the place where it was written. An empty path is an error.
template <>
struct Codec<Path> {
  static std::string name() { return "path"; }
  static Tree schema(Range) { return schema_of<std::string>(); }
  static Path read(const Tree& tree, const std::string& key, Range) { return detail::read_path(tree, key); }
  static Tree write(const Path& value) { return value.string(); }
};

/// An enum is spelt by a function beside it, `choice_names(Enum)`, that lists its values in order.
template <class Enum>
  requires std::is_enum_v<Enum>
struct Codec<Enum> {
  static std::string name() { return detail::name_choices(choice_names(Enum{})); }
  static Tree schema(Range) { return detail::choice_schema(choice_names(Enum{})); }
  static Enum read(const Tree& tree, const std::string& key, Range) {
    return static_cast<Enum>(detail::read_choice(tree, key, choice_names(Enum{})));
  }
  static Tree write(Enum value) { return choice_names(value)[static_cast<size_t>(value)]; }
};

/// Unset is written `null`; for a number or a boolean, `auto` means the same.
template <class Value>
struct Codec<std::optional<Value>> {
  static std::string name() { return Codec<Value>::name(); }
  static Tree schema(Range range) {
    return detail::any_schema(
        {schema_of<Value>(range),
         Tree::map({{"enum", std::is_arithmetic_v<Value> ? Tree::list({{}, "auto"}) : Tree::list({Tree()})}})});
  }
  static std::optional<Value> read(const Tree& tree, const std::string& key, Range range) {
    if (tree.is_null() || (std::is_arithmetic_v<Value> && tree.text() == "auto")) return std::nullopt;
    return Codec<Value>::read(tree, key, range);
  }
  static Tree write(const std::optional<Value>& value) { return value ? Codec<Value>::write(*value) : Tree(); }
};

/// A lone value stands for a list of one, except for text, where "a, b" would silently become one name.
template <class Item>
struct Codec<std::vector<Item>> {
  static std::string name() { return "list of " + Codec<Item>::name(); }
  static Tree schema(Range range) {
    const Tree item = schema_of<Item>(range);
    Tree either = detail::any_schema({detail::list_schema(item), detail::type_schema("null")});
    return std::same_as<Item, std::string> ? either : detail::any_schema({either, item});
  }
  static std::vector<Item> read(const Tree& tree, const std::string& key, Range range) {
    if (tree.is_null()) return {};
    if (!tree.is_list()) {
      if (std::same_as<Item, std::string>) reject_value(tree, key, "a list", "write it as [first, second]");
      return {Codec<Item>::read(tree, key, range)};
    }
    std::vector<Item> items;
    items.reserve(tree.items().size());
    for (const Tree& item : tree.items()) {
      items.push_back(Codec<Item>::read(item, key + "[" + std::to_string(items.size()) + "]", range));
    }
    return items;
  }
  static Tree write(const std::vector<Item>& items) {
    Tree tree = Tree::list();
    for (const Item& item : items) tree.items().push_back(Codec<Item>::write(item));
    return tree;
  }
};

/// A lone value fills every position.
template <class Item, size_t Count>
struct Codec<std::array<Item, Count>> {
  static std::string name() { return std::to_string(Count) + " x " + Codec<Item>::name(); }
  static Tree schema(Range range) {
    return detail::any_schema({detail::list_schema(schema_of<Item>(range), Count), schema_of<Item>(range)});
  }
  static std::array<Item, Count> read(const Tree& tree, const std::string& key, Range range) {
    const auto given = Codec<std::vector<Item>>::read(tree, key, range);
    if (tree.is_null() || (tree.is_list() && given.size() != Count)) {
      reject_value(tree, key, "a list of " + std::to_string(Count));
    }
    std::array<Item, Count> items{};
    for (size_t index = 0; index < Count; ++index) items[index] = given[index % given.size()];
    return items;
  }
  static Tree write(const std::array<Item, Count>& items) {
    return Codec<std::vector<Item>>::write({items.begin(), items.end()});
  }
};

template <class Value>
struct Codec<std::map<std::string, Value>> {
  static std::string name() { return "map to " + Codec<Value>::name(); }
  static Tree schema(Range range) {
    return Tree::map({{"type", Tree::list({"object", "null"})}, {"additionalProperties", schema_of<Value>(range)}});
  }
  static std::map<std::string, Value> read(const Tree& tree, const std::string& key, Range range) {
    if (!tree.is_map() && !tree.is_null()) reject_value(tree, key, "a map");
    std::map<std::string, Value> values;
    for (size_t index = 0; index < tree.keys().size(); ++index) {
      const std::string& entry = tree.keys()[index];
      values[entry] = Codec<Value>::read(tree.items()[index], child_key(key, entry), range);
    }
    return values;
  }
  static Tree write(const std::map<std::string, Value>& values) {
    Tree tree = Tree::map();
    for (const auto& [entry, value] : values) tree.add(entry, Codec<Value>::write(value));
    return tree;
  }
};

}  // namespace fovea

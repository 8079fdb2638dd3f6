#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <fovea/core/base/error.h>
#include <fovea/core/base/tree.h>

namespace fovea {

/// The numbers that a field admits. In a list it holds for every item.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool includes_low = true;
  bool includes_high = true;

  bool contains(double value) const;
  /// "at least 0 and below 1"; empty for all numbers.
  std::string describe() const;
};

inline Range at_least(double low) { return {.low = low}; }
inline Range above(double low) { return {.low = low, .includes_low = false}; }
inline Range between(double low, double high) { return {.low = low, .high = high}; }
inline constexpr Range probability{.low = 0, .high = 1};
inline constexpr Range fraction_below_one{.low = 0, .high = 1, .includes_high = false};

/// Reads, writes and names one type of field; see codecs.h.
template <class Value>
struct Codec;

/// The JSON Schema of a type's values. A Codec without a `schema` function admits anything.
template <class Value>
Tree schema_of(Range range = {}) {
  if constexpr (requires { Codec<Value>::schema(range); }) return Codec<Value>::schema(range);
  return Tree::map();
}

/// A row of the reference page.
struct KeyDescription {
  std::string key;
  std::string type;
  std::string default_value;
  std::string doc;
};

/// The one declaration of an options struct, from which its parsing, validation, resolved form and reference page
/// all come. Include options.h to use it:
///
///     struct LossOptions {
///       double smoothing = 0.1;
///       void declare(Fields& fields) { fields.add("smoothing", smoothing, "What it means.", probability); }
///     };
class Fields {
 public:
  using Declaration = std::function<void(Fields&)>;

  /// Binds `key` to `value`, which must outlive this object and holds the default.
  template <class Value>
  void add(std::string key, Value& value, std::string doc, Range range = {}) {
    if constexpr (requires { value.declare(*this); }) {
      section(std::move(key), [&value](Fields& inner) { value.declare(inner); }, std::move(doc));
    } else {
      put({std::move(key), std::move(doc), Codec<Value>::name(), range,
           [&value, range](const Tree& tree, const std::string& path) {
             value = Codec<Value>::read(tree, path, range);
           },
           [&value] { return Codec<Value>::write(value); }, [range] { return schema_of<Value>(range); }});
    }
  }

  /// Text that must be one of `names`, for a choice whose values are known only at run time.
  void add_choice(std::string key, std::string& value, const std::vector<std::string>& names, std::string doc);

  /// A map whose keys `declaration` declares.
  void section(std::string key, Declaration declaration, std::string doc);

  /// A rule between fields, checked once all are read. Its error reads "<key> <problem>".
  void require(std::string key, std::function<bool()> holds, std::string problem, std::string hint = {});

  /// `path` is the dotted key of `tree` in its spec. It reads all that it can, and then throws InputError for
  /// whatever is unknown or out of range.
  void read(const Tree& tree, const std::string& path) const;
  Tree write() const;
  std::vector<KeyDescription> describe(const std::string& path) const;
  /// As JSON Schema, with the present values as the defaults. It does not hold the rules between fields.
  Tree schema() const;

 private:
  struct Field {
    std::string key;
    std::string doc;
    std::string type;
    Range range;
    std::function<void(const Tree&, const std::string&)> read;
    std::function<Tree()> write;
    std::function<Tree()> schema;
    Declaration section;
  };
  struct Rule {
    std::string key;
    std::function<bool()> holds;
    std::string problem;
    std::string hint;
  };

  /// A later declaration of a key replaces an earlier one, so that a program's own key wins over one that Fovea adds.
  void put(Field field);
  static Fields declared_by(const Declaration& declaration);
  /// The dotted keys of its fields and of all that lies below them.
  std::vector<std::string> all_keys(const std::string& path) const;
  InputError unknown_key_error(const std::string& key, const Tree& value, const std::string& path,
                               const std::vector<std::string>& keys_below) const;

  std::vector<Field> fields_;
  std::vector<Rule> rules_;
};

}  // namespace fovea

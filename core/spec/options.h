#pragma once

#include <string>

#include <fovea/core/spec/codecs.h>
#include <fovea/core/spec/fields.h>

namespace fovea {

template <class Options>
Fields fields_of(Options& options) {
  Fields fields;
  options.declare(fields);
  return fields;
}

/// Reads `tree` over the defaults that `options` holds.
template <class Options>
Options read_options(const Tree& tree, const std::string& path, Options options = {}) {
  fields_of(options).read(tree, path);
  return options;
}

template <class Options>
Tree write_options(Options options) {
  return fields_of(options).write();
}

/// Options inside a list or an optional.
template <class Options>
  requires requires(Options options, Fields fields) { options.declare(fields); }
struct Codec<Options> {
  static std::string name() {
    const Tree defaults = write_options(Options{});
    std::string keys;
    for (const std::string& key : defaults.keys()) keys += (keys.empty() ? "" : ", ") + key;
    return "{" + keys + "}";
  }
  static Options read(const Tree& tree, const std::string& key, Range) { return read_options<Options>(tree, key); }
  static Tree write(const Options& options) { return write_options(options); }
  static Tree schema(Range) {
    Options defaults{};
    return fields_of(defaults).schema();
  }
};

/// Puts options that a program filled in through the checks that a spec gets.
template <class Options>
Options validated(const Options& options, const std::string& path) {
  return read_options(write_options(options), path, options);
}

template <class Enum>
std::string name_of(Enum value) {
  return Codec<Enum>::write(value).text();
}

}  // namespace fovea

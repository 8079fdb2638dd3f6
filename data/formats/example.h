#pragma once

#include <map>
#include <string>
#include <vector>

namespace fovea {

/// A tf.train.Example: named lists of bytes, floats or integers.
struct Example {
  std::map<std::string, std::vector<std::string>> texts;
  std::map<std::string, std::vector<float>> floats;
  std::map<std::string, std::vector<int64_t>> integers;

  /// Throws InputError, starting with `place`, for any other bytes.
  static Example parse(const std::string& bytes, const std::string& place);
  std::string serialize() const;

  /// Floats or integers; empty where the key is missing.
  std::vector<double> numbers(const std::string& key) const;
  /// The first of the key's texts; empty where there is none.
  std::string text(const std::string& key) const;
};

}  // namespace fovea

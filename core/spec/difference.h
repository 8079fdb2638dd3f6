#pragma once

#include <string>
#include <vector>

#include <fovea/core/base/tree.h>

namespace fovea {

struct Difference {
  std::string key;
  std::string before;
  std::string after;

  /// "train.epochs: 10 -> 20".
  std::string describe() const { return key + ": " + before + " -> " + after; }
};

/// The keys whose values differ; one that a spec lacks counts as null there. Lists are compared whole.
std::vector<Difference> differences(const Tree& before, const Tree& after, const std::string& path = {});

}  // namespace fovea

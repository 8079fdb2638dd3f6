#pragma once

#include <cstdlib>

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

namespace fovea::test {

/// Every run tries the same cases, unless RC_PARAMS gives another seed.
inline const int seeded = setenv("RC_PARAMS", "seed=20260101 max_success=200", /*replace=*/0);

/// In [low, high], whatever rapidcheck's size is.
inline int any_integer(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }
inline double any_share() { return any_integer(0, 100) / 100.0; }

/// A line of UTF-8 made of what paths, YAML, JSON, XML and label files give a meaning.
inline std::string any_name() {
  const auto piece =
      rc::gen::element<std::string>("a", "Z", "7", "é", "猫", "a b", "#", "\"", "'", "\\", "/", "..", "<", ">", "&",
                                    ": ", ",", "${x}", "{", "]", "%", "-", "true", "~", "*");
  std::string name;
  for (const std::string& part : *rc::gen::container<std::vector<std::string>>(any_integer(1, 4), piece)) name += part;
  return name.ends_with(' ') ? name + "x" : name;
}

}  // namespace fovea::test

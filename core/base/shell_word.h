#pragma once

#include <string>

namespace fovea {

/// In quotes, so that a POSIX shell reads it as one word and expands nothing.
inline std::string shell_word(const std::string& word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace fovea

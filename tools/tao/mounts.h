#pragma once

#include <string>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

/// Where the folders of TAO's container are on this machine.
struct Mounts {
  std::vector<std::pair<Path, Path>> folders;  ///< in the container, and here

  /// From "CONTAINER_FOLDER=FOLDER", or from the path of a .tao_mounts.json.
  void add(const std::string& word);
  /// With no folder yet, it takes a .tao_mounts.json from beside `spec`, the working folder or the home folder.
  Mounts or_found(const Path& spec = {}) const;
  /// By the longest folder that fits; a path in none stays.
  std::string mapped(const std::string& path) const;
};

}  // namespace fovea

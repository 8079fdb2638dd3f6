#pragma once

#include <array>
#include <optional>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

/// A line of a file that names classes.
struct NamedClass {
  std::string name;
  int64_t number = 0;  ///< its own, or else its place from 0
  std::optional<std::array<int, 3>> colour;
};

/// Whether it is called as such files are, as classes.txt, obj.names and label_colors.txt are.
bool is_names_file(const Path& path);

/// Such files in `folder` and in those above it, up to `top`, the nearest first.
std::vector<Path> names_files_near(const Path& folder, const Path& top);

/// A name a line, with a number, a colour or both before or after it. Headers and comments are skipped.
std::vector<NamedClass> read_name_table(const Path& path);

/// A name a line, whole, unless all lines start with their own numbers from 0.
std::vector<std::string> read_names(const Path& path);

}  // namespace fovea

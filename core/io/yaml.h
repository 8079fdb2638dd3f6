#pragma once

#include <string>

#include <fovea/core/base/tree.h>

namespace fovea {

/// One YAML document, with anchors and merge keys applied. Each value's place is `origin` with its line; `origin.line`
/// of 0 leaves lines out. A repeated key is an InputError.
Tree parse_yaml(const std::string& text, const Place& origin);

/// Relative paths in it will be relative to the file's folder.
Tree read_yaml(const Path& path);

std::string to_yaml(const Tree& tree);

/// In flow style, without a line end.
std::string to_yaml_line(const Tree& tree);

}  // namespace fovea

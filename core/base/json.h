#pragma once

#include <string>
#include <string_view>

#include <fovea/core/base/tree.h>

// JSON for the headers of Fovea's own files. Its parser is nlohmann's, which is header-only, as all of `core`'s
// libraries but LibTorch are.
namespace fovea {

/// `source` names the text in errors and in the values' places.
Tree parse_json(std::string_view text, const std::string& source);

/// On one line.
std::string to_json(const Tree& tree);
/// Indented, with lists of scalars on one line and a final newline.
std::string to_pretty_json(const Tree& tree);

}  // namespace fovea

#pragma once

#include <optional>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

/// A COCO image id for an image that has none: its name where that is a number, as in COCO's own files.
std::optional<int64_t> id_in_name(const Path& image);
/// Whether all have such a number, and no two the same.
bool are_named_by_id(const std::vector<Path>& images);

}  // namespace fovea

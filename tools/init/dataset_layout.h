#pragma once

#include <fovea/core/base/files.h>
#include <fovea/core/base/tree.h>

namespace fovea {

/// The `format` and the splits of a spec's `dataset` section, with paths relative to `root`, for data of the task of
/// that name. Without a validation split it has `val_fraction`. Throws InputError, with the layouts that it knows.
Tree recognize_layout(const Path& root, const std::string& task);

/// A network for the first kind of labels that is found: boxes, then masks, then class folders. It logs the choice.
std::string network_for_layout(const Path& root);

}  // namespace fovea

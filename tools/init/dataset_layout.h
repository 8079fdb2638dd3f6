#pragma once

#include <fovea/core/base/files.h>
#include <fovea/core/base/tree.h>

namespace fovea {

/// The `format` and the splits of a spec's `dataset` section, with paths relative to `root`, for data of the task of
/// that name. Without a validation split it has `val_fraction`. Throws InputError, with the layouts that it knows.
Tree recognize_layout(const Path& root, const std::string& task);

}  // namespace fovea

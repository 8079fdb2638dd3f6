#pragma once

#include <optional>

#include <fovea/core/base/files.h>
#include <fovea/core/base/tree.h>
#include <fovea/core/spec/spec_draft.h>

namespace fovea {

/// The `format` and the splits of a spec's `dataset` section, with paths relative to `root`, for data of the task of
/// that name. Without a validation split it has `val_fraction`. Throws InputError, with the layouts that it knows.
Tree recognize_layout(const Path& root, const std::string& task);

/// The first network of the table that is for that task and suits `preset`, or else the first for the task.
std::optional<std::string> first_network_for(const std::string& task, experimental::Preset preset = {});

/// Such a network for the first format that finds its data there.
std::string network_for_layout(const Path& root, experimental::Preset preset);

}  // namespace fovea

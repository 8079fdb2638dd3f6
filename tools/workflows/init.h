#pragma once

#include <optional>

#include <fovea/core/base/files.h>
#include <fovea/core/device/choice.h>
#include <fovea/core/spec/spec_draft.h>

namespace fovea {

/// A commented spec that fine-tunes `network` on the dataset in `data`, whose layout and labels it reads. Throws
/// InputError where it cannot recognise or read them.
std::string initial_spec(const std::string& network, const Path& data);

namespace experimental {

struct InitOptions {
  std::optional<std::string> network;  ///< unset, it follows from the labels and the preset
  Preset preset = Preset::fast;
  DeviceChoice device = DeviceChoice::automatic;  ///< that the spec is to train on
  /// Where the layout is not recognised. With both, the data's folder may be empty.
  std::optional<Path> images{};
  std::optional<Path> labels{};
};

/// The same, with a choice of recipe.
std::string preset_spec(const Path& folder, const InitOptions& options);

}  // namespace experimental

}  // namespace fovea
